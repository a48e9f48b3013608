# No other workload could add to it.
review: scale
old:
  spec: {replicas: 0}
object:
  spec: {replicas: 1}
workload:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
record:
  mode: replication
  shards:
    - [cache-0, cache-1, cache-2]
expect:
  allowed: false
  refusals: [too-few-pods]
