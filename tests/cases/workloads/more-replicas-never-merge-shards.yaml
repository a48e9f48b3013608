# Not even where members have moved before.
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
        annotations: {shardwarden.io/replicas-per-shard: '2'}
record:
  shards:
    - [cache-0, cache-1]
    - [cache-3, cache-4]
    - [cache-2, cache-5]
  replicasPerShard: 1
  replicasWereLowered: true
expect:
  allowed: false
  refusals: [reshuffle]
  warnings: [few-shards]
  says: [set spec.replicas to 9 or 12]
