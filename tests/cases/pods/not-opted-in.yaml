# It is left alone.
review: pod-create
object:
  metadata:
    annotations: {shardwarden.io/cluster: null, shardwarden.io/replicas-per-shard: null}
expect:
  allowed: true
  patch: []
