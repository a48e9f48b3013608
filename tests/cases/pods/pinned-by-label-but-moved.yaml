# The template's label stays, and the rule follows the record.
review: pod-create
record:
  shards:
    - [cache-0, cache-1]
    - [cache-2, cache-3]
    - [cache-4, cache-5]
object:
  metadata:
    labels: {valkey.io/shard-index: '0'}
expect:
  allowed: true
  position: [0, 1]
  gets:
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector:
                matchLabels: {shardwarden.io/cluster: cache, valkey.io/shard-index: '1'}
              topologyKey: kubernetes.io/hostname
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                labelSelector:
                  matchLabels: {shardwarden.io/cluster: cache, valkey.io/shard-index: '1'}
                topologyKey: topology.kubernetes.io/zone
