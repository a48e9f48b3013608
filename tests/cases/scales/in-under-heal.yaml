# Its slots would be lost.
review: scale
old:
  spec: {replicas: 8}
object:
  spec: {replicas: 6}
workload:
  metadata:
    annotations: {shardwarden.io/manage: heal}
record:
  shards:
    - [cache-0, cache-1]
    - [cache-2, cache-3]
    - [cache-4, cache-5]
    - [cache-6, cache-7]
expect:
  allowed: false
  refusals: [slots-dropped]
  says: [shard 3, set spec.replicas to 8 or 10]
