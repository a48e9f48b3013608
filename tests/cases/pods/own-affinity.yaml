# The user's terms, and fields that we do not know, stay.
review: pod-create
object:
  spec:
    affinity:
      nodeAffinity: {}
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector:
              matchLabels: {app: web}
            fieldOfTheFuture: 1
expect:
  allowed: true
  gets:
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: web}
              fieldOfTheFuture: 1
            - labelSelector:
                matchLabels: {shardwarden.io/cluster: cache, valkey.io/shard-index: '1'}
              topologyKey: kubernetes.io/hostname
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                labelSelector:
                  matchLabels: {shardwarden.io/cluster: cache, valkey.io/shard-index: '1'}
                topologyKey: topology.kubernetes.io/zone
