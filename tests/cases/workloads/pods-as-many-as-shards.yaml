# Most likely no replicas were meant, or they were not counted.
review: statefulset-create
object:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/shards: '6'}
expect:
  allowed: false
  refusals: [shard-count]
  says: ['set spec.replicas to 12, or set shardwarden.io/shards to 3 first or with it, or set shardwarden.io/replicas-per-shard to 0']
