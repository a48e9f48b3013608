# Another layout would group the pods otherwise.
review: statefulset-update
record:
  shards:
    - [cache-0, cache-1]
    - [cache-2, cache-3]
    - [cache-4, cache-5]
object:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/layout: valkey-cli, shardwarden.io/shards: '3'}
expect:
  allowed: false
  refusals: [reshuffle]
  says: [cache-1 of a live cluster from shard 0 to shard 1]
