# A node index tells them apart.
review: statefulset-create
both:
  spec:
    template:
      metadata:
        annotations: {valkey.io/shard-index: '0', shardwarden.io/manage: observe}
others:
  - metadata: {name: primary}
    spec: {replicas: 1}
object:
  metadata: {name: replica}
  spec:
    replicas: 1
    template:
      metadata:
        annotations: {valkey.io/node-index: '1'}
expect: {allowed: true}
