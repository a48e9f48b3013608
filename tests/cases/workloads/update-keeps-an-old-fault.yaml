# A fault that was there before only warns.
review: statefulset-update
both:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/max-skew: '0'}
live: true
expect:
  allowed: true
  warnings: [bad-value]
