# An update can add a fault.
review: statefulset-update
object:
  spec: {replicas: 7}
expect:
  allowed: false
  refusals: [partial-shard]
