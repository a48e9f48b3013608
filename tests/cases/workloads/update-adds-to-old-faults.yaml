# A new fault is refused all the same.
review: statefulset-update
both:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/max-skew: '0'}
live: true
object:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/port: http}
expect:
  allowed: false
  refusals: [bad-value]
  warnings: [bad-value]
