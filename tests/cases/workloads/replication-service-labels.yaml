# A template could put every pod behind a Service.
review: statefulset-create
object:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
        labels: {shardwarden.io/in-sync: 'true', shardwarden.io/pod-uid: none}
expect:
  allowed: false
  refusals: [reserved-key, reserved-key]
