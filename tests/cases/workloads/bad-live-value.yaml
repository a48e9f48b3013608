# Live settings on the workload are checked too.
review: statefulset-create
object:
  metadata:
    annotations: {shardwarden.io/takeover-after: '30'}
expect:
  allowed: false
  refusals: [bad-value]
  says: ['metadata.annotations[shardwarden.io/takeover-after]', such as 30s]
