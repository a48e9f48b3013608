# Five followers cannot be dealt to three shards.
review: statefulset-create
object:
  metadata: {name: cache-follower}
  spec:
    replicas: 5
    template:
      metadata:
        annotations: {shardwarden.io/layout: leader-follower, shardwarden.io/shards: '3', shardwarden.io/replicas-per-shard: '2'}
expect:
  allowed: false
  refusals: [shard-count]
  says: [set spec.replicas to 6]
