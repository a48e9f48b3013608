# Any count will do.
review: scale
old:
  spec: {replicas: 3}
object:
  spec: {replicas: 4}
workload:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
record:
  mode: replication
  shards:
    - [cache-0, cache-1, cache-2]
expect: {allowed: true}
