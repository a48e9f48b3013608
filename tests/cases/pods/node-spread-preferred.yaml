# For a laptop.
review: pod-create
object:
  metadata:
    annotations: {shardwarden.io/node-spread: preferred}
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
