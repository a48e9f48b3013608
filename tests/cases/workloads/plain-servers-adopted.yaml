# The mode was forgotten.
review: statefulset-update
both:
  spec:
    replicas: 2
    template:
      metadata:
        annotations: {shardwarden.io/cluster: null, shardwarden.io/replicas-per-shard: null}
      spec:
        containers:
          - name: valkey
            image: lab.test/valkey:9
            command: [valkey-server, --appendonly, 'yes']
object:
  metadata:
    annotations: {shardwarden.io/cluster: cache}
expect:
  allowed: true
  warnings: [cluster-mode-off]
  says: ['mode: replication']
