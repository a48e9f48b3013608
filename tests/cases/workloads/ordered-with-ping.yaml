# Ordered start-up is fine with a probe that needs no cluster.
review: statefulset-create
object:
  spec: {podManagementPolicy: OrderedReady}
expect: {allowed: true}
