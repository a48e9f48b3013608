# Even the size of its shards.
review: statefulset-update
record:
  shards:
    - [cache-0, cache-1]
    - [cache-2, cache-3]
    - [cache-4, cache-5]
  formed: false
object:
  spec:
    replicas: 9
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '2'}
expect: {allowed: true}
