# Its size and `shards` show that the number in its name is a shard's.
review: statefulset-create
object:
  metadata:
    name: cache-0
    annotations: {shardwarden.io/shards: '3'}
  spec: {replicas: 2}
expect:
  allowed: false
  refusals: [shard-count]
  says: ['; set shardwarden.io/layout to by-name [']
