# Another update comes before all members have moved.
review: statefulset-update
old:
  spec:
    replicas: 6
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '1'}
object:
  spec:
    replicas: 6
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '1'}
record:
  shards:
    - [cache-0, cache-1]
    - [cache-3, cache-4, cache-5]
    - [cache-6, cache-7, cache-2]
  replicasPerShard: 1
  replicasWereLowered: true
expect: {allowed: true}
