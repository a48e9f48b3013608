# So are two pods.
review: statefulset-create
object:
  spec:
    replicas: 2
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
expect: {allowed: true}
