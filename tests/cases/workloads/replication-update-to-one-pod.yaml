# An upgrade takes every replica away.
review: statefulset-update
both:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
object:
  spec: {replicas: 1}
expect:
  allowed: false
  refusals: [too-few-pods]
