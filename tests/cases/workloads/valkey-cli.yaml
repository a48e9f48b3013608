# The layout of valkey-cli.
review: statefulset-create
object:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/layout: valkey-cli, shardwarden.io/shards: '3'}
expect: {allowed: true}
