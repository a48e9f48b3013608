# Shard 0 loses no pod, and shard 1 two.
review: statefulset-update
old:
  spec:
    replicas: 9
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '2', shardwarden.io/shards: '3', shardwarden.io/layout: valkey-cli}
object:
  spec:
    replicas: 6
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '1', shardwarden.io/shards: '3', shardwarden.io/layout: valkey-cli}
record:
  shards:
    - [cache-0, cache-4, cache-5]
    - [cache-1, cache-6, cache-7]
    - [cache-2, cache-3, cache-8]
  replicasPerShard: 2
  layout: valkey-cli
expect: {allowed: true}
