# The count is not judged by the default.
review: statefulset-create
object:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replica}
expect:
  allowed: false
  refusals: [bad-value]
  says: [cluster or replication]
