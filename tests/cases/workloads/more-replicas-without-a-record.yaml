# Without a record, the formula would regroup the running pods.
review: statefulset-update
live: true
object:
  spec:
    replicas: 9
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '2'}
expect:
  allowed: false
  refusals: [reshuffle]
