# The count would remove a shard that is asked for.
review: statefulset-update
old:
  spec:
    replicas: 9
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '2', shardwarden.io/shards: '3'}
object:
  spec:
    replicas: 4
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '1', shardwarden.io/shards: '3'}
record:
  shards:
    - [cache-0, cache-1, cache-2]
    - [cache-3, cache-4, cache-5]
    - [cache-6, cache-7, cache-8]
  replicasPerShard: 2
expect:
  allowed: false
  refusals: [shard-count]
  says: [set spec.replicas to 6]
