# A replica cannot start a shard.
review: statefulset-update
old:
  spec:
    replicas: 9
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '2'}
object:
  spec:
    replicas: 8
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '1'}
record:
  shards:
    - [cache-0, cache-1, cache-2]
    - [cache-3, cache-4, cache-5]
    - [cache-6, cache-7, cache-8]
  replicasPerShard: 2
expect:
  allowed: false
  refusals: [reshuffle]
  says: ['set spec.replicas to 6; to add shards after that']
