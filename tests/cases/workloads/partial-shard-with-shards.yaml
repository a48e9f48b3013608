# The fix names no count that `shards` would refuse.
review: statefulset-create
object:
  spec:
    replicas: 9
    template:
      metadata:
        annotations: {shardwarden.io/layout: valkey-cli, shardwarden.io/shards: '3'}
expect:
  allowed: false
  refusals: [partial-shard]
  says: ['set spec.replicas to 6 [partial-shard]']
