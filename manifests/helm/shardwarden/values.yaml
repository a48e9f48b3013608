# Build the image with scripts/image, and push it where your nodes can pull it.
image:
  repository: shardwarden
  # Empty: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2

# This installation owns the clusters whose `shardwarden.io/controller` has this value.
controllerId: default
# Confines the installation to these namespaces, with a Role in each. Empty: all but its own.
watchNamespaces: []

webhook:
  # The API server must reach this port of the pods. Private GKE clusters allow 10250 by default.
  port: 8443
  # What happens to an opted-in pod while shardwarden is down: Fail keeps it from being created, and Ignore lets it
  # start without its placement rule.
  podFailurePolicy: Fail
  # The hook that tells a pod its zone as it is scheduled. It costs every pod of the Kubernetes cluster about 1 ms.
  # Without it, INSTANCE_AVAILABILITY_ZONE may be empty at a pod's first start, unless it has wait-for-zone.
  binding: true
  # The PEM certificate of the CA that signed the API server's client certificate. If set, no one else gets in.
  clientCA: ""

certificates:
  # self: shardwarden keeps its own CA. cert-manager: the chart asks for a Certificate.
  # secret: it serves `secretName`, and the API server trusts `caBundle`.
  mode: self
  # For mode self, as a duration such as 2160h. Empty: the program's defaults.
  lifetime: ""
  caLifetime: ""
  # For mode cert-manager, such as {kind: ClusterIssuer, name: internal}. Empty: the chart makes a CA and an Issuer.
  issuerRef: {}
  # For mode secret: a kubernetes.io/tls Secret, and the PEM certificate of its CA.
  secretName: ""
  caBundle: ""

rbac:
  # Reading nodes, their Leases and volumes gives zones, and one kind of proof that a primary is gone.
  readNodes: true
  # Listing nodes and evicting pods, to move a replica where its cluster survives more, and to part shardwarden's own.
  repair: true
  # Keeping the Services <cluster>-rw and <cluster>-ro of each cluster in mode replication.
  services: true
  # Lets every authenticated user read shardwarden's Lease, by which `shardwarden status` tells a stale record. GKE
  # refuses that. Without it, each record gets a heartbeat instead: one write every 8 s for each cluster.
  publicLease: false

log:
  format: text
  level: info
extraArgs: []

metrics:
  # Also serves the health checks.
  port: 8080
  serviceMonitor:
    enabled: false
    # Above 30s, ValkeyClusterDown can take more than a minute.
    interval: 10s
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
    # Where your copy of docs/runbook.md can be read, for the alerts' runbook_url. Empty: that path.
    runbookUrl: ""
  # A ConfigMap for Grafana's dashboard sidecar, with its usual label grafana_dashboard: "1".
  dashboard:
    enabled: false
    # Empty: the release's.
    namespace: ""
    labels: {}
    # Such as the sidecar's folder annotation.
    annotations: {}

podDisruptionBudget:
  enabled: true

resources:
  requests: {cpu: 20m, memory: 32Mi}
  limits: {memory: 256Mi}
# For a control plane that cannot reach pod addresses, such as EKS with an overlay network.
hostNetwork: false
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
# Empty: the replicas keep to different nodes, and to different zones, where they can.
affinity: {}
topologySpreadConstraints: []
