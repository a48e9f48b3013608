# Lowering `shards` to this one would drain the later shards too.
review: scale
old:
  spec: {replicas: 3}
object:
  spec: {replicas: 2}
workload:
  metadata: {name: cache-shard-1}
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/layout: by-name, shardwarden.io/shards: '3', shardwarden.io/replicas-per-shard: '2'}
others:
  - metadata: {name: cache-shard-0}
  - metadata: {name: cache-shard-2}
record:
  shards:
    - [cache-shard-0-0, cache-shard-0-1, cache-shard-0-2]
    - [cache-shard-1-0, cache-shard-1-1, cache-shard-1-2]
    - [cache-shard-2-0, cache-shard-2-1, cache-shard-2-2]
  layout: by-name
  replicasPerShard: 2
expect:
  allowed: false
  refusals: [partial-shard]
  says: ['to 3, or in the same update set shardwarden.io/replicas-per-shard to 1 [']
