# It has no name yet.
review: deployment-pod-create
expect:
  allowed: true
  position: [1, 0]
