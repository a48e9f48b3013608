# The record is from before the mode was set, and has three shards.
review: pod-create
object:
  metadata:
    annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
record:
  shards:
    - [cache-0, cache-1]
    - [cache-2, cache-3]
    - [cache-4, cache-5]
  formed: false
expect:
  allowed: true
  position: [0, 3]
