# The warning is about the one set of data.
review: statefulset-create
object:
  spec:
    volumeClaimTemplates: null
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
      spec:
        containers:
          - {name: valkey, image: 'lab.test/valkey:9'}
expect:
  allowed: true
  warnings: [no-persistence]
