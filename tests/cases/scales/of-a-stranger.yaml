# A workload that did not opt in.
review: scale
old:
  spec: {replicas: 6}
object:
  spec: {replicas: 7}
expect: {allowed: true}
