# One follower for each shard needs no `shards` in the template.
review: statefulset-create
object:
  metadata:
    name: cache-follower
    annotations: {shardwarden.io/shards: '3'}
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/layout: leader-follower, shardwarden.io/replicas-per-shard: '1'}
expect:
  allowed: true
