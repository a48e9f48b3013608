# The workload's annotations are enough, and no pod gets a rule that its template could contradict.
review: statefulset-update
both:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/cluster: null, shardwarden.io/replicas-per-shard: null}
      spec: {nodeName: node1}
object:
  metadata:
    annotations: {shardwarden.io/cluster: cache, shardwarden.io/mode: replication}
expect:
  allowed: true
  warnings: [forced-together]
