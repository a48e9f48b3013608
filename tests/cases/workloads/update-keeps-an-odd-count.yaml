# So does a count that was wrong before.
review: statefulset-update
both:
  spec: {replicas: 7}
live: true
expect:
  allowed: true
  warnings: [uneven-shard]
