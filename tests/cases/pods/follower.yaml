# The fifth follower of three shards.
review: pod-create
object:
  metadata:
    name: leader-follower-4
    labels: {statefulset.kubernetes.io/pod-name: leader-follower-4, apps.kubernetes.io/pod-index: '4'}
    annotations: {shardwarden.io/layout: leader-follower, shardwarden.io/shards: '3'}
expect:
  allowed: true
  position: [1, 2]
