# A Service's name is one DNS label.
review: statefulset-create
object:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null, shardwarden.io/cluster: cache.eu}
expect:
  allowed: false
  refusals: [service-name]
  says: ['"cache.eu-rw"']
