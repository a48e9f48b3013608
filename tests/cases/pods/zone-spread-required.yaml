# A constraint for each key.
review: pod-create
object:
  metadata:
    annotations: {shardwarden.io/zone-spread: required, shardwarden.io/zone-keys: 'topology.kubernetes.io/zone, example.com/rack',
      shardwarden.io/max-skew: '2'}
expect:
  allowed: true
  gets:
    spec:
      topologySpreadConstraints:
        - labelSelector:
            matchLabels: {shardwarden.io/cluster: cache, valkey.io/shard-index: '1'}
          topologyKey: topology.kubernetes.io/zone
          maxSkew: 2
          whenUnsatisfiable: DoNotSchedule
        - labelSelector:
            matchLabels: {shardwarden.io/cluster: cache, valkey.io/shard-index: '1'}
          topologyKey: example.com/rack
          maxSkew: 2
          whenUnsatisfiable: DoNotSchedule
