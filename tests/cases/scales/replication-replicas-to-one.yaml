# With the primary that makes two.
review: scale
old:
  spec: {replicas: 2}
object:
  spec: {replicas: 1}
workload:
  metadata: {name: cache-replicas}
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
record:
  mode: replication
  shards:
    - [cache-primary-0, cache-replicas-0, cache-replicas-1]
others:
  - metadata: {name: cache-primary}
    spec: {replicas: 1}
expect: {allowed: true}
