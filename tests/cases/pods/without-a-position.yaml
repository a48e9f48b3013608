# A pod on its own, with no number and no pin.
review: pod-create
object:
  metadata: {name: debug, ownerReferences: null}
expect:
  allowed: false
  refusals: [no-position]
  says: [pin the shard]
