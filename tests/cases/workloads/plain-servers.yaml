# They are pointed to their mode, and not to more shards.
review: statefulset-create
object:
  spec:
    replicas: 2
    template:
      spec:
        containers:
          - name: valkey
            image: lab.test/valkey:9
            command: [valkey-server, --appendonly, 'yes']
expect:
  allowed: false
  refusals: [cluster-mode-off]
  says: ['set shardwarden.io/mode: replication']
