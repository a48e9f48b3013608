# With nothing below, two counts above are offered.
review: statefulset-create
object:
  spec: {replicas: 1}
expect:
  allowed: false
  refusals: [partial-shard]
  says: ['set spec.replicas to 6 [']
