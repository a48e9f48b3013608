# An empty name is a fault, not a way to opt out.
review: statefulset-create
object:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/cluster: ''}
expect:
  allowed: false
  refusals: [bad-value]
