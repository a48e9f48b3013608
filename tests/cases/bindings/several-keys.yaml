# Values are joined.
review: binding
pod:
  metadata:
    annotations: {shardwarden.io/zone-keys: 'topology.kubernetes.io/zone,rack'}
nodeLabels: {rack: r7, topology.kubernetes.io/zone: zone-a}
expect:
  allowed: true
  gets:
    metadata:
      annotations: {shardwarden.io/zone: zone-a_r7}
