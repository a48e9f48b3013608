# The reconciler's node index stands.
review: pod-create
object:
  metadata:
    annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
record:
  mode: replication
  shards:
    - [other-0, cache-3]
expect:
  allowed: true
  position: [0, 1]
