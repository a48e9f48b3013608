# A pin needs no special name.
review: deployment-create
object:
  metadata: {name: cache-main}
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/layout: null, valkey.io/shard-index: '2', valkey.io/node-index: '1'}
expect: {allowed: true}
