# Ordinals count from spec.ordinals.start.
review: pod-create
workload:
  spec:
    ordinals: {start: 3}
expect:
  allowed: true
  position: [0, 0]
