# One workload in mode replication would take the whole cluster there.
review: statefulset-create
object:
  metadata: {name: extra}
  spec:
    replicas: 2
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
