# It may be in the selector, and does no harm.
review: statefulset-create
object:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
        labels: {valkey.io/shard-index: '0'}
expect: {allowed: true}
