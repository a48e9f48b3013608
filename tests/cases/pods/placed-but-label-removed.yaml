# Its shard-mates would not see it.
review: pod-placed
object:
  metadata:
    labels: {shardwarden.io/cluster: null}
expect:
  allowed: false
  refusals: [rule-removed]
