# `shards` must fit the count.
review: statefulset-create
object:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/shards: '4'}
expect:
  allowed: false
  refusals: [shard-count]
  says: [set spec.replicas to 8]
