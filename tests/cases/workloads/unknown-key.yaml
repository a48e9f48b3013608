# An unknown key names the nearest right one.
review: statefulset-create
object:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/replica-per-shard: '1'}
expect:
  allowed: false
  refusals: [unknown-key]
  says: ['did you mean shardwarden.io/replicas-per-shard?']
