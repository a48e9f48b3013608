# On the workload alone nothing restarts, so faults of the template only warn.
review: statefulset-update
both:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/cluster: null, shardwarden.io/replicas-per-shard: null}
      spec: {nodeName: node1}
object:
  metadata:
    annotations: {shardwarden.io/cluster: cache}
expect:
  allowed: true
  warnings: [forced-together]
