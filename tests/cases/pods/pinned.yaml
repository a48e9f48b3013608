# The node index is the pin plus the ordinal.
review: pod-create
object:
  metadata:
    annotations: {valkey.io/shard-index: '5', valkey.io/node-index: '1'}
expect:
  allowed: true
  position: [5, 4]
