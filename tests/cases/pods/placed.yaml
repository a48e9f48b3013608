# The rule is still there.
review: pod-placed
expect:
  allowed: true
  patch: []
