# A shard that does not start cannot be drained.
review: scale
old:
  spec: {replicas: null}
object:
  spec: {replicas: 4}
workload: {}
record:
  shards:
    - [cache-0, cache-1]
    - [cache-2, cache-3]
    - [cache-4, cache-5]
expect:
  allowed: false
  refusals: [slots-dropped]
  says: [to 6 or 8]
