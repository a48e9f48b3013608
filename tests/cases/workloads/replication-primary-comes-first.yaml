# Its name tells of a workload with replicas.
review: statefulset-create
object:
  metadata: {name: cache-primary}
  spec:
    replicas: 1
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
expect: {allowed: true}
