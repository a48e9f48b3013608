# Only the end of the name counts.
review: statefulset-create
object:
  metadata: {name: cache-leader-set}
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/layout: leader-follower, shardwarden.io/shards: '3'}
expect:
  allowed: false
  refusals: [no-position]
  says: [-leader and -follower, '; rename it [']
