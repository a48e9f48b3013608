# `cluster`, or `replication`: one primary with replicasPerShard replicas, for any client, behind the Service
# <release>-rw. That mode ignores shards, clientEndpoint and nodeTimeoutMs. A release cannot change its mode.
mode: cluster

# The StatefulSet has shards × (1 + replicasPerShard) pods. Changing `shards` restarts none of them.
shards: 3
replicasPerShard: 1

# Any image with a shell, awk, and the server and CLI of Valkey 7.2+ or Redis 7.0+.
image:
  repository: valkey/valkey
  tag: "9.1.0"
  pullPolicy: IfNotPresent
imagePullSecrets: []

auth:
  # Either a password, which the chart puts in a Secret, or the name of a Secret with the key `password`.
  password: ""
  existingSecret: ""
  # `helm upgrade` sees a new `password` by itself, and rolls the pods. Where it cannot (with existingSecret, or with
  # tools that only render the chart), change `revision` with it, and keep the old password until the rollout has
  # ended: here, or under the key `previous-password` of existingSecret.
  revision: ""
  previousPassword: ""

persistence:
  enabled: true
  size: 1Gi
  storageClass: ""
# The append-only file. Left unset, it is on exactly when there is persistence.
appendOnly:

# What servers redirect clients to. With `hostname`, clients find the cluster again after every pod has a new IP.
# Choose `ip` for clients that cannot use the cluster's DNS. Left unset, a new release gets `hostname`, and an
# upgrade keeps what the release has. Tools that only render the chart, such as Argo CD, always see a new release.
clientEndpoint:
# cluster-node-timeout: how long a shard is down after its primary's node loses power, and how long one command may
# block a primary before it is voted out. Left unset, it is Valkey's 15000.
nodeTimeoutMs:

# Lines added to the end of valkey.conf.
extraConfig: ""

# Containers beside the server, such as an exporter. Their ports are let through the NetworkPolicy, and the named ones
# join the Service. Each gets the server's securityContext, under its own. They can mount the volume `data`.
sidecars: []
# More volumes for the pod, and more mounts for the server's container.
extraVolumes: []
extraVolumeMounts: []

backup:
  # A CronJob that takes each shard's RDB file from a replica, and keeps them as a set on the claim <release>-backup.
  enabled: false
  schedule: "0 3 * * *"
  timeZone: Etc/UTC
  # How many sets stay. The claim needs room for one more.
  keep: 7
  # How often a failed run is tried again, and the time for all tries together.
  retries: 4
  timeoutSeconds: 3600
  # The claim outlives the release. With existingClaim the chart makes none.
  size: 10Gi
  storageClass: ""
  existingClaim: ""
  # For the pods that back up and restore.
  resources:
    requests: {cpu: 10m, memory: 32Mi}

restore:
  # Starts a new release from this set, such as cache-20260131T030000Z, or `latest` for the newest that has keys.
  # It has no effect afterwards.
  set: ""
  # Where the set is. Left empty, it is this release's backup claim.
  claim: ""

# Parallel or OrderedReady.
podManagementPolicy: Parallel
# none, tcp, ping, or cluster (needs cluster_state:ok, and so Parallel).
readinessProbe: ping

# false leaves out the annotations that opt in to shardwarden.
shardwarden: true
# On the pod template, such as `shardwarden.io/zone-spread: required`. A change restarts the pods.
podAnnotations: {}
podLabels: {}
# On the StatefulSet, for live settings such as `shardwarden.io/manage: observe`. A change restarts nothing.
annotations: {}

# shardwarden already holds an eviction until the pod can go. A budget also covers the times when it is down.
podDisruptionBudget:
  enabled: false
  maxUnavailable: 1

networkPolicy:
  # Closes the cluster bus to all but this cluster's pods. The bus has no password, and one MEET merges two clusters.
  enabled: true
  # Who may reach the client port, as NetworkPolicy peers, besides the pods themselves and shardwarden. Empty: all.
  clients: []
  # Who may reach the sidecars' ports, such as Prometheus. Empty: the same as `clients`.
  sidecarClients: []
  shardwardenNamespace: shardwarden

# The user and the group of the server and its files. Set it to null on OpenShift, which assigns them.
userId: 999

resources:
  requests: {cpu: 10m, memory: 32Mi}
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
