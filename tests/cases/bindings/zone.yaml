# The node's zone goes on the Binding.
review: binding
pod: {}
nodeLabels: {topology.kubernetes.io/zone: zone-a}
expect:
  allowed: true
  gets:
    metadata:
      annotations: {shardwarden.io/zone: zone-a}
