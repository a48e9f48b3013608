# A cluster that began as 3x3 cannot.
review: statefulset-update
old:
  spec:
    replicas: 9
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '2'}
record:
  shards:
    - [cache-0, cache-1, cache-2]
    - [cache-3, cache-4, cache-5]
    - [cache-6, cache-7, cache-8]
  replicasPerShard: 2
expect:
  allowed: false
  refusals: [reshuffle]
