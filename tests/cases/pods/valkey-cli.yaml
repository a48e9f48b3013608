# Pod 3 replicates pod 2.
review: pod-create
object:
  metadata:
    annotations: {shardwarden.io/layout: valkey-cli, shardwarden.io/shards: '3'}
expect:
  allowed: true
  position: [2, 1]
