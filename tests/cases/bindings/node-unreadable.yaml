# It is left to the reconciler.
review: binding
pod: {}
expect:
  allowed: true
  patch: []
