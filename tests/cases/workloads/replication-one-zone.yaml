# A second zone is all that it needs.
review: statefulset-create
object:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
      spec:
        nodeSelector: {topology.kubernetes.io/zone: a}
expect:
  allowed: true
  warnings: [cannot-survive]
  says: [allow 2 zones]
