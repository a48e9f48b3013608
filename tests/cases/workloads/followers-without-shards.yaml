# Two for each shard do.
review: statefulset-create
object:
  metadata:
    name: cache-follower
  spec:
    replicas: 6
    template:
      metadata:
        annotations: {shardwarden.io/layout: leader-follower, shardwarden.io/replicas-per-shard: '2'}
expect:
  allowed: true
  warnings: [uneven-shard]
  says: [in the pod template]
