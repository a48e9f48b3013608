# Something else is in charge.
review: scale
old:
  spec: {replicas: 3}
object:
  spec: {replicas: 1}
workload:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null, shardwarden.io/manage: observe}
record:
  mode: replication
  shards:
    - [cache-0, cache-1, cache-2]
expect:
  allowed: true
  warnings: [too-few-pods]
