# What shapes a cluster is ignored, on the workload too.
review: statefulset-create
object:
  metadata:
    annotations: {shardwarden.io/replicas-per-shard: '2'}
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: '2', shardwarden.io/shards: '3',
          shardwarden.io/layout: by-name, valkey.io/shard-index: '2'}
expect:
  allowed: true
  warnings: [no-effect, no-effect, no-effect, no-effect]
  says: [no effect in mode replication]
