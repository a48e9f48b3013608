# The default is cluster.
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
        annotations: {shardwarden.io/mode: null}
record:
  mode: replication
  shards:
    - [cache-0, cache-1, cache-2]
expect:
  allowed: false
  refusals: [mode-change]
