# 3x2 cannot become 2x3.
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
        annotations: {shardwarden.io/replicas-per-shard: '2'}
expect:
  allowed: false
  refusals: [reshuffle]
  warnings: [few-shards]
  says: [in the same update set spec.replicas to 9 or 12]
