# Only the rule by node.
review: pod-create
object:
  metadata:
    annotations: {shardwarden.io/zone-spread: 'off'}
expect:
  allowed: true
  gets:
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector:
                matchLabels: {shardwarden.io/cluster: cache, valkey.io/shard-index: '1'}
              topologyKey: kubernetes.io/hostname
          preferredDuringSchedulingIgnoredDuringExecution: null
