# A file may turn it on.
review: statefulset-create
object:
  spec:
    template:
      spec:
        containers:
          - name: valkey
            image: lab.test/valkey:9
            command: [valkey-server, /etc/valkey.conf]
expect: {allowed: true}
