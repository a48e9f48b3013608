# A chart's common annotations repeat the template's on the workload.
review: statefulset-create
object:
  metadata:
    annotations: {shardwarden.io/cluster: cache, shardwarden.io/replicas-per-shard: '1', shardwarden.io/layout: grouped}
expect: {allowed: true}
