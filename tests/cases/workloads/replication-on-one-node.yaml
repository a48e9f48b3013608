# All pods are kept apart.
review: statefulset-create
object:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
      spec: {nodeName: node1}
expect:
  allowed: false
  refusals: [forced-together]
  says: [a primary and its replicas must not share one]
