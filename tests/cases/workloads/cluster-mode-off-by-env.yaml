# So does an environment variable.
review: statefulset-create
object:
  spec:
    template:
      spec:
        containers:
          - name: valkey
            image: lab.test/valkey:9
            env:
              - {name: VALKEY_CLUSTER_ENABLED, value: 'no'}
expect:
  allowed: false
  refusals: [cluster-mode-off]
