# Its StatefulSet is only one of the shards.
review: statefulset-create
object:
  metadata: {name: cache-shard-0}
  spec:
    replicas: 1
    template:
      metadata:
        annotations: {shardwarden.io/layout: by-name, shardwarden.io/shards: '3', shardwarden.io/replicas-per-shard: '0'}
expect:
  allowed: true
  warnings: [no-replicas]
