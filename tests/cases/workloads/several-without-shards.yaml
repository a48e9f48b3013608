# The first of several workloads could be taken for the whole cluster.
review: statefulset-create
others:
  - metadata: {name: a}
    spec:
      replicas: 2
      template:
        metadata:
          annotations: {valkey.io/shard-index: '0'}
object:
  metadata: {name: b}
  spec:
    replicas: 2
    template:
      metadata:
        annotations: {valkey.io/shard-index: '1'}
expect:
  allowed: true
  warnings: [shards-unset]
