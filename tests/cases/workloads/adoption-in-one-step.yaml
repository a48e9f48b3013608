# The rollout would start before the shards are known.
review: statefulset-update
old:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/cluster: null, shardwarden.io/replicas-per-shard: null}
live: true
expect:
  allowed: true
  warnings: [unrecorded-adoption]
