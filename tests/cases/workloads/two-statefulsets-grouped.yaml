# Two releases that share a cluster name claim the same positions.
review: statefulset-create
both:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/shards: '3'}
others:
  - {}
object:
  metadata: {name: second}
expect:
  allowed: false
  refusals: [position-taken]
  says: ['second-0 would be shard 0, node 0, and so is cache-0 of StatefulSet cache']
