# Its rule would then be for another shard.
review: pod-update
workload: {}
object:
  metadata:
    labels: {valkey.io/shard-index: '2'}
expect:
  allowed: false
  refusals: [position-edited]
