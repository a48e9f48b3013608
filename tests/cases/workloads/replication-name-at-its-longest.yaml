# It just leaves room for the suffix.
review: statefulset-create
object:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null, shardwarden.io/cluster: cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc}
expect: {allowed: true}
