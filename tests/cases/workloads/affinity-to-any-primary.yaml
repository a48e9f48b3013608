# The primaries of other shards may be still to come.
review: statefulset-create
both:
  spec:
    replicas: 1
    template:
      metadata:
        annotations: {valkey.io/shard-index: '0', shardwarden.io/shards: '3'}
others:
  - metadata: {name: first}
    spec:
      selector:
        matchLabels: {set: first}
      template:
        metadata:
          labels: {set: first, role: primary}
object:
  metadata: {name: second}
  spec:
    template:
      metadata:
        annotations: {valkey.io/shard-index: '0', valkey.io/node-index: '1'}
      spec:
        affinity:
          podAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              - topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {role: primary}
expect:
  allowed: true
  warnings: [forced-together]
