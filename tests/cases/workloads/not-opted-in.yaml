# A workload that did not opt in is never refused.
review: statefulset-create
object:
  spec:
    replicas: 7
    template:
      metadata:
        annotations: {shardwarden.io/cluster: null, shardwarden.io/replicas-per-shard: null}
      spec: {nodeName: node1}
expect: {allowed: true}
