# A member can always come back.
review: pod-create
record:
  shards:
    - [cache-0, cache-1]
    - [cache-2, cache-3]
    - [cache-4, cache-5]
object:
  metadata:
    annotations: {shardwarden.io/replicas-per-shard: two}
expect:
  allowed: true
  warnings: [bad-value]
  position: [1, 1]
