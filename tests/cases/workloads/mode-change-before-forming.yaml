# The servers never had cluster mode, so there is nothing to lose.
review: statefulset-update
object:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
record:
  shards:
    - [cache-0, cache-1]
    - [cache-2, cache-3]
    - [cache-4, cache-5]
  formed: false
expect: {allowed: true}
