# As in the middle of an upgrade.
review: statefulset-create
others:
  - metadata: {name: a}
    spec:
      replicas: 2
      template:
        metadata:
          annotations: {valkey.io/shard-index: '0', shardwarden.io/shards: '3'}
object:
  metadata: {name: b}
  spec:
    replicas: 2
    template:
      metadata:
        annotations: {valkey.io/shard-index: '1', shardwarden.io/shards: '4'}
expect:
  allowed: true
  warnings: [workloads-disagree]
  says: [disagree on shardwarden.io/shards]
