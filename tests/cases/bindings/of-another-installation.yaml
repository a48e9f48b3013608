# Another installation's pod.
review: binding
pod:
  metadata:
    labels: {shardwarden.io/controller: blue}
nodeLabels: {topology.kubernetes.io/zone: zone-a}
expect:
  allowed: true
  patch: []
