# The rollout would start before anything can be held.
review: statefulset-update
both:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
old:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/cluster: null, shardwarden.io/mode: null}
live: true
expect:
  allowed: true
  warnings: [unrecorded-adoption]
