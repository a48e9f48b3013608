# Grown from 4x2, the last three pods are of three shards.
review: scale
old:
  spec: {replicas: 12}
object:
  spec: {replicas: 9}
workload:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '2'}
record:
  shards:
    - [cache-0, cache-1, cache-8]
    - [cache-2, cache-3, cache-9]
    - [cache-4, cache-5, cache-10]
    - [cache-6, cache-7, cache-11]
  replicasPerShard: 2
expect:
  allowed: false
  refusals: [partial-shard]
  says: [set spec.replicas to 12 or 15]
