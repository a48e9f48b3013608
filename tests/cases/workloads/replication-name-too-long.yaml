# The suffix needs three of the 63 characters.
review: statefulset-create
object:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null, shardwarden.io/cluster: ccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc}
expect:
  allowed: false
  refusals: [service-name]
  says: [up to 60]
