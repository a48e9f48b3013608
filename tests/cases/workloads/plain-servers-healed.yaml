# Nothing is formed under heal, but nothing fails over either.
review: statefulset-create
object:
  spec:
    replicas: 2
    template:
      metadata:
        annotations: {shardwarden.io/manage: heal}
      spec:
        containers:
          - name: valkey
            image: lab.test/valkey:9
            command: [valkey-server, --appendonly, 'yes']
expect:
  allowed: true
  warnings: [cluster-mode-off]
