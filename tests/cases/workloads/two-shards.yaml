# Two primaries make no majority.
review: statefulset-create
object:
  spec: {replicas: 4}
expect:
  allowed: true
  warnings: [few-shards]
