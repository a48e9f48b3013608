# Neither may silently win.
review: statefulset-create
object:
  spec:
    template:
      metadata:
        labels: {shardwarden.io/cluster: other}
expect:
  allowed: false
  refusals: [conflicting-values]
  says: ['"cache"', '"other"']
