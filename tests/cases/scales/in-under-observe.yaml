# observe holds nothing back.
review: scale
old:
  spec: {replicas: 8}
object:
  spec: {replicas: 6}
workload:
  metadata:
    annotations: {shardwarden.io/manage: observe}
record:
  shards:
    - [cache-0, cache-1]
    - [cache-2, cache-3]
    - [cache-4, cache-5]
    - [cache-6, cache-7]
expect:
  allowed: true
  warnings: [slots-dropped]
