# Two annotations are enough.
review: statefulset-create
object:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
      spec:
        containers:
          - name: valkey
            image: lab.test/valkey:9
            command: [valkey-server, --appendonly, 'yes']
expect: {allowed: true}
