# Until the template opts in, every setting is read from the workload.
review: statefulset-update
both:
  spec:
    replicas: 9
    template:
      metadata:
        annotations: {shardwarden.io/cluster: null, shardwarden.io/replicas-per-shard: null}
object:
  metadata:
    annotations: {shardwarden.io/cluster: cache, shardwarden.io/replicas-per-shard: '2'}
expect: {allowed: true}
