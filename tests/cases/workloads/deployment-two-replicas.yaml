# Its pods would share a position.
review: deployment-create
object:
  spec: {replicas: 2}
expect:
  allowed: false
  refusals: [deployment-replicas]
