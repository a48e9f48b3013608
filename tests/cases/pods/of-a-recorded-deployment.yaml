# Its member is the Deployment's name.
review: deployment-pod-create
record:
  shards:
    - [cache-0-0, cache-1-0]
expect:
  allowed: true
  position: [0, 1]
