# No API server sends this, and no patch could apply.
review: pod-create
object:
  spec: {affinity: none}
expect:
  allowed: false
  says: [object/spec/affinity must be an object]
