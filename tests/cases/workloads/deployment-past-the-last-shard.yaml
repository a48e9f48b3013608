# A name counts shards from 0 too.
review: deployment-create
object:
  metadata: {name: cache-3-1}
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/shards: '3'}
expect:
  allowed: false
  refusals: [shard-count]
  says: ['metadata.name: cache-3-1 is in shard 3', shards count from 0]
