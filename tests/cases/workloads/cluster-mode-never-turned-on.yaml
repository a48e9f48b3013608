# A server that gets only flags reads no file.
review: statefulset-create
object:
  spec:
    template:
      spec:
        containers:
          - name: valkey
            image: lab.test/valkey:9
            command: [valkey-server, --port, '6379']
expect:
  allowed: false
  refusals: [cluster-mode-off]
