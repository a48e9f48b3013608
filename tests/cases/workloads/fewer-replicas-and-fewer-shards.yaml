# Shard 2 is drained, and shard 1 gets a member of shard 0.
review: statefulset-update
old:
  spec:
    replicas: 9
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '2'}
object:
  spec:
    replicas: 4
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '1'}
record:
  shards:
    - [cache-0, cache-1, cache-2]
    - [cache-3, cache-4, cache-5]
    - [cache-6, cache-7, cache-8]
  replicasPerShard: 2
expect: {allowed: true, warnings: [few-shards]}
