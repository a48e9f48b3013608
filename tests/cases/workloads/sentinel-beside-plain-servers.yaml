# The same advice comes with the refusal.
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
          - name: watch
            image: lab.test/valkey:9
            command: [valkey-sentinel, /data/sentinel.conf]
expect:
  allowed: false
  refusals: [cluster-mode-off]
  says: [its Sentinel does the failovers]
