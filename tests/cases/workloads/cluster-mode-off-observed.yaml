# Nothing is formed under observe.
review: statefulset-create
object:
  metadata:
    annotations: {shardwarden.io/manage: observe}
  spec:
    template:
      spec:
        containers:
          - name: valkey
            image: lab.test/valkey:9
            args: [--cluster-enabled, 'no']
expect: {allowed: true}
