# An adopted shard of three is no obstacle.
review: scale
old:
  spec: {replicas: 7}
object:
  spec: {replicas: 9}
workload: {}
record:
  shards:
    - [cache-0, cache-4, cache-6]
    - [cache-1, cache-5]
    - [cache-2, cache-3]
expect:
  allowed: true
  warnings: [uneven-shard]
