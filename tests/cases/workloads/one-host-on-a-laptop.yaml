# With a preferred rule, one node is what was meant.
review: statefulset-create
object:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/node-spread: preferred}
      spec:
        nodeSelector: {kubernetes.io/hostname: node1}
expect: {allowed: true}
