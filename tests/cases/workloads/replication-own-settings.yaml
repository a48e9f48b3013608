# These two are for this mode.
review: statefulset-create
object:
  metadata:
    annotations: {shardwarden.io/failback: 'false'}
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null, shardwarden.io/failover-after: never}
expect: {allowed: true}
