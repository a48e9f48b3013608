# It has another owner.
review: pod-create
object:
  metadata:
    annotations: {shardwarden.io/controller: blue}
expect:
  allowed: true
  patch: []
