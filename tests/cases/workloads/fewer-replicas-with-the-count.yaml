# 3x3 can shed the members that it gained.
review: statefulset-update
old:
  spec:
    replicas: 9
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '2'}
record:
  shards:
    - [cache-0, cache-1, cache-6]
    - [cache-2, cache-3, cache-7]
    - [cache-4, cache-5, cache-8]
  replicasPerShard: 2
expect: {allowed: true}
