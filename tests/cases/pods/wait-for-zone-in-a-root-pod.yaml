# The waiter never runs as root.
review: pod-create
object:
  metadata:
    annotations: {shardwarden.io/wait-for-zone: 'true'}
  spec:
    securityContext: {runAsUser: 0}
expect:
  allowed: true
  gets:
    spec:
      initContainers:
        - securityContext: {runAsUser: 65532}
