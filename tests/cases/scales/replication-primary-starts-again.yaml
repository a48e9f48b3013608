# And started one after the other.
review: scale
old:
  spec: {replicas: 0}
object:
  spec: {replicas: 1}
workload:
  metadata: {name: cache-primary}
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
record:
  mode: replication
  shards:
    - [cache-primary-0, cache-replicas-0, cache-replicas-1]
others:
  - metadata: {name: cache-replicas}
    spec: {replicas: 0}
expect: {allowed: true}
