# Seven pods make no shards of two.
review: statefulset-create
object:
  spec: {replicas: 7}
expect:
  allowed: false
  refusals: [partial-shard]
  says: [spec.replicas, shard 3 would have 1 of its 2, 6 or 8]
