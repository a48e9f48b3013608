# So is a pod without any annotation.
review: pod-create
object:
  metadata: {annotations: null}
expect:
  allowed: true
  patch: []
