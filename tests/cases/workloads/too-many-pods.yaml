# The limit is named.
review: statefulset-create
object:
  spec: {replicas: 2000000000}
expect:
  allowed: false
  refusals: [no-position]
  says: [limit of 2000]
