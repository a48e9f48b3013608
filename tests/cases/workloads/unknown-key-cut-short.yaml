# A key that stops short is nearest to the one that it starts.
review: statefulset-create
object:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/replicas: '1'}
expect:
  allowed: false
  refusals: [unknown-key]
  says: ['did you mean shardwarden.io/replicas-per-shard?']
