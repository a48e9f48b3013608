# And a start.
review: scale
old:
  spec: {replicas: null}
object:
  spec: {replicas: 6}
workload: {}
record:
  shards:
    - [cache-0, cache-1]
    - [cache-2, cache-3]
    - [cache-4, cache-5]
expect: {allowed: true}
