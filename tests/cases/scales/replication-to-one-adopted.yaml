# The same without the template.
review: scale
old:
  spec: {replicas: 3}
object:
  spec: {replicas: 1}
workload:
  metadata:
    annotations: {shardwarden.io/cluster: cache, shardwarden.io/mode: replication}
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/cluster: null, shardwarden.io/replicas-per-shard: null}
record:
  mode: replication
  shards:
    - [cache-0, cache-1, cache-2]
expect:
  allowed: false
  refusals: [too-few-pods]
