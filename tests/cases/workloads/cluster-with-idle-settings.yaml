# Only mode replication reads these.
review: statefulset-create
object:
  metadata:
    annotations: {shardwarden.io/failback: 'false'}
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/failover-after: 3s}
expect:
  allowed: true
  warnings: [no-effect, no-effect]
  says: [no effect in mode cluster]
