# Its name says that its three pods are one shard.
review: statefulset-create
object:
  metadata: {name: cache-shard-0}
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/shards: '3'}
expect:
  allowed: false
  refusals: [partial-shard]
  says: ['; set shardwarden.io/layout to by-name and shardwarden.io/replicas-per-shard to 2 [']
