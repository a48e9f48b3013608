# The label would stay, and the node rule would not select it.
review: statefulset-create
object:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
        labels: {valkey.io/shard-index: '1'}
expect:
  allowed: false
  refusals: [bad-value]
