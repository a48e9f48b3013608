# A live Valkey Cluster stays one.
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
expect:
  allowed: false
  refusals: [mode-change]
  says: [set it to cluster]
