# Its record shows slots.
review: statefulset-update
both:
  metadata:
    annotations: {shardwarden.io/cluster: cache}
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/cluster: null, shardwarden.io/replicas-per-shard: null}
object:
  metadata:
    annotations: {shardwarden.io/mode: replication}
record:
  shards:
    - [cache-0, cache-1]
    - [cache-2, cache-3]
    - [cache-4, cache-5]
expect:
  allowed: false
  refusals: [mode-change]
