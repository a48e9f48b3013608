# Only live settings work on the workload.
review: statefulset-create
object:
  metadata:
    annotations: {shardwarden.io/zone-spread: required}
expect:
  allowed: false
  refusals: [misplaced-key]
  says: [move it to spec.template.metadata.annotations]
