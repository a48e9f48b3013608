# So does a live primary with replicas, and its count is then beside the point.
review: statefulset-update
both:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
object:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/mode: cluster}
record:
  mode: replication
  shards:
    - [cache-0, cache-1, cache-2]
expect:
  allowed: false
  refusals: [mode-change]
  says: [set it to replication]
