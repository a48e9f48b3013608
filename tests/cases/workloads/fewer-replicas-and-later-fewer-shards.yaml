# cache-2 stays though its shard goes, and takes the place of cache-4.
review: statefulset-update
old:
  spec:
    replicas: 6
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '1'}
object:
  spec:
    replicas: 4
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '1'}
record:
  shards:
    - [cache-0, cache-1]
    - [cache-3, cache-4]
    - [cache-2, cache-5]
  replicasPerShard: 1
  replicasWereLowered: true
expect: {allowed: true, warnings: [few-shards]}
