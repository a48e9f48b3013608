# The followers join the leaders.
review: statefulset-create
both:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/layout: leader-follower, shardwarden.io/shards: '3'}
others:
  - metadata: {name: cache-leader}
    spec: {replicas: 3}
object:
  metadata: {name: cache-follower}
  spec: {replicas: 3}
expect: {allowed: true}
