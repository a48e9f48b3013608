# A spare member does no harm.
review: statefulset-create
object:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {valkey.io/shard-index: '0', shardwarden.io/shards: '3'}
expect:
  allowed: true
  warnings: [uneven-shard]
