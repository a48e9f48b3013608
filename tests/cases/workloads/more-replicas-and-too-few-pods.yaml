# 3 pods would be one whole shard.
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
        annotations: {shardwarden.io/replicas-per-shard: '2'}
record:
  shards:
    - [cache-0, cache-1]
    - [cache-2, cache-3]
    - [cache-4, cache-5]
  replicasPerShard: 1
expect:
  allowed: false
  refusals: [reshuffle]
  says: [set spec.replicas to 9 or 12]
