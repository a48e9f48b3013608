# A Service's name starts with a letter.
review: statefulset-create
object:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null, shardwarden.io/cluster: 1cache}
expect:
  allowed: false
  refusals: [service-name]
