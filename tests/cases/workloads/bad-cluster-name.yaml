# The name must fit a label and a ConfigMap.
review: statefulset-create
object:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/cluster: My_Cache}
expect:
  allowed: false
  refusals: [bad-value]
  says: [lower-case]
