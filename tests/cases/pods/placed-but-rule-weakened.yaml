# Another webhook made it a preference.
review: pod-placed
object:
  spec:
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution: null
        preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              labelSelector:
                matchLabels: {shardwarden.io/cluster: cache, valkey.io/shard-index: '1'}
              topologyKey: kubernetes.io/hostname
expect:
  allowed: false
  refusals: [rule-removed]
