# A required rule would leave it Pending.
review: pod-create
record:
  shards:
    - [cache-0, cache-1]
    - [cache-2, cache-3]
    - [cache-4, cache-5]
  preferred: [cache-3]
expect:
  allowed: true
  gets:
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
            - weight: 100
              podAffinityTerm:
                labelSelector:
                  matchLabels: {shardwarden.io/cluster: cache, valkey.io/shard-index: '1'}
                topologyKey: topology.kubernetes.io/zone
