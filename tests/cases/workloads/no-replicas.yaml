# Shards of one pod.
review: statefulset-create
object:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '0'}
expect:
  allowed: true
  warnings: [no-replicas]
