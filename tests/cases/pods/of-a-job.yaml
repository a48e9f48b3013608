# Hook Jobs inherit a chart's pod annotations.
review: pod-create
object:
  metadata:
    ownerReferences:
      - {kind: Job, name: hook, controller: true}
expect:
  allowed: true
  patch: []
