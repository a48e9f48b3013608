# One pod could be tied to a node, but not its shard-mate too.
review: scale
old:
  spec: {replicas: 1}
object:
  spec: {replicas: 2}
workload:
  spec:
    template:
      metadata:
        annotations: {valkey.io/shard-index: '0'}
      spec: {nodeName: node1}
expect:
  allowed: false
  refusals: [forced-together]
