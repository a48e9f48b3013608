# The record is from mode replication, and has all in one shard.
review: pod-create
record:
  mode: replication
  formed: false
  shards:
    - [cache-0, cache-1, cache-2, cache-3]
expect:
  allowed: true
  position: [1, 1]
