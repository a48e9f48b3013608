# Settings may be labels.
review: statefulset-create
object:
  spec:
    replicas: 9
    template:
      metadata:
        labels: {shardwarden.io/cluster: cache, shardwarden.io/replicas-per-shard: '2'}
        annotations: {shardwarden.io/cluster: null, shardwarden.io/replicas-per-shard: null}
expect: {allowed: true}
