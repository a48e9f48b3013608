# It carries keys that shardwarden wrote.
review: pod-create
object:
  metadata:
    labels: {shardwarden.io/role: primary}
    annotations: {shardwarden.io/zone: a, shardwarden.io/released: '1'}
expect:
  allowed: true
  position: [1, 1]
