# What would follow from the default in place of a bad value is not reported.
review: statefulset-create
object:
  spec:
    replicas: 9
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: two}
expect:
  allowed: false
  refusals: [bad-value]
  says: ['annotations[shardwarden.io/replicas-per-shard]', '"two" is not valid', a number from 0 to 99]
