# 3x2 can become 3x3.
review: statefulset-update
record:
  shards:
    - [cache-0, cache-1]
    - [cache-2, cache-3]
    - [cache-4, cache-5]
object:
  spec:
    replicas: 9
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '2'}
expect: {allowed: true}
