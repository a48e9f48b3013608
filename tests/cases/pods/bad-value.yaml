# Its position would be a guess.
review: pod-create
object:
  metadata:
    annotations: {shardwarden.io/replicas-per-shard: two}
expect:
  allowed: false
  refusals: [bad-value]
