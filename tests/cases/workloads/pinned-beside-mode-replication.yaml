# Half an upgrade is rolled back. The node indexes of the workload in mode replication are no claim.
review: statefulset-update
both:
  metadata: {name: cache-primary}
  spec:
    replicas: 1
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '2', shardwarden.io/manage: observe, valkey.io/shard-index: '0'}
others:
  - metadata: {name: cache-replicas}
    spec:
      replicas: 2
      template:
        metadata:
          annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null, shardwarden.io/manage: null,
            valkey.io/shard-index: null}
old:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null, shardwarden.io/manage: null,
          valkey.io/shard-index: null}
record:
  mode: replication
  formed: false
  shards:
    - [cache-primary-0]
expect:
  allowed: true
  warnings: [workloads-disagree]
