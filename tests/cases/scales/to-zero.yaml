# A stop.
review: scale
old:
  spec: {replicas: 6}
object:
  spec: {replicas: null}
workload: {}
record:
  shards:
    - [cache-0, cache-1]
    - [cache-2, cache-3]
    - [cache-4, cache-5]
expect:
  allowed: true
  warnings: [stopped]
