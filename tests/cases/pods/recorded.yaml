# The record wins over the layout.
review: pod-create
record:
  shards:
    - [cache-0, cache-4]
    - [cache-1, cache-5]
    - [cache-2, cache-3]
expect:
  allowed: true
  position: [2, 1]
  gets:
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector:
                matchLabels: {shardwarden.io/cluster: cache, valkey.io/shard-index: '2'}
              topologyKey: kubernetes.io/hostname
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                labelSelector:
                  matchLabels: {shardwarden.io/cluster: cache, valkey.io/shard-index: '2'}
                topologyKey: topology.kubernetes.io/zone
