# Another workload may be on its way, so this is only a warning.
review: statefulset-create
object:
  spec:
    replicas: 1
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
expect:
  allowed: true
  warnings: [too-few-pods]
