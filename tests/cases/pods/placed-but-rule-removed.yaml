# Another webhook replaced the affinity.
review: pod-placed
object:
  spec: {affinity: null}
expect:
  allowed: false
  refusals: [rule-removed]
