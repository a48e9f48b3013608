# Every pod avoids all the others, by node and by zone.
review: pod-create
object:
  metadata:
    annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null, shardwarden.io/zone-spread: required}
expect:
  allowed: true
  position: [0, 3]
  gets:
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector:
                matchLabels: {shardwarden.io/cluster: cache, valkey.io/shard-index: '0'}
              topologyKey: kubernetes.io/hostname
          preferredDuringSchedulingIgnoredDuringExecution:
            - podAffinityTerm:
                labelSelector:
                  matchLabels: {shardwarden.io/cluster: cache, valkey.io/shard-index: '0'}
                topologyKey: topology.kubernetes.io/zone
      topologySpreadConstraints:
        - labelSelector:
            matchLabels: {shardwarden.io/cluster: cache, valkey.io/shard-index: '0'}
          topologyKey: topology.kubernetes.io/zone
