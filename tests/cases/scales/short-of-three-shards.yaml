# 4 is nearer, but two shards have no majority when one is lost.
review: scale
old:
  spec: {replicas: 6}
object:
  spec: {replicas: 5}
workload: {}
record:
  shards:
    - [cache-0, cache-1]
    - [cache-2, cache-3]
    - [cache-4, cache-5]
expect:
  allowed: false
  refusals: [partial-shard]
  says: [set spec.replicas to 6 or 8]
