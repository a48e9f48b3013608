# What was only observed was never formed by shardwarden.
review: statefulset-update
both:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '2', shardwarden.io/manage: observe, valkey.io/shard-index: '0'}
      spec:
        containers:
          - name: valkey
            image: lab.test/valkey:9
            command: [valkey-server, --appendonly, 'yes']
object:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null, shardwarden.io/manage: null,
          valkey.io/shard-index: null}
live: true
expect: {allowed: true}
