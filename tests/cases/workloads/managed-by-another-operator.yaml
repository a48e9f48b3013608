# What another operator manages is only observed.
review: statefulset-create
object:
  metadata:
    annotations: {redis.opstreelabs.in: 'true'}
  spec:
    template:
      spec:
        containers:
          - name: valkey
            image: lab.test/valkey:9
            args: [--cluster-enabled, 'no']
expect: {allowed: true}
