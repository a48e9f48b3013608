# No count both starts every shard and fits `shards`.
review: scale
old:
  spec: {replicas: null}
object:
  spec: {replicas: 4}
workload:
  metadata:
    annotations: {shardwarden.io/shards: '2'}
record:
  shards:
    - [cache-0, cache-1]
    - [cache-2, cache-3]
    - [cache-4, cache-5]
expect:
  allowed: false
  refusals: [slots-dropped]
  says: [to 6 or 8 and shardwarden.io/shards to match]
