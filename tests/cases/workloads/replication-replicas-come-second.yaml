# Their node indexes need no pin.
review: statefulset-create
both:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
others:
  - metadata: {name: cache-primary}
    spec: {replicas: 1}
object:
  metadata: {name: cache-replicas}
  spec: {replicas: 2}
expect: {allowed: true}
