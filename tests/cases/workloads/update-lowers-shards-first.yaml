# `shards` may go down before the count does.
review: statefulset-update
both:
  spec: {replicas: 8}
object:
  metadata:
    annotations: {shardwarden.io/shards: '3'}
expect:
  allowed: true
  warnings: [shard-count]
