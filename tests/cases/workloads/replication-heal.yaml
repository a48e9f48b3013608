# It is not the lesser thing that it is in cluster mode.
review: statefulset-create
object:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null, shardwarden.io/manage: heal}
expect:
  allowed: true
  warnings: [no-effect]
  says: [heal does all that full does]
