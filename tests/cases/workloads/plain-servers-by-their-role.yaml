# A file could still turn cluster mode on, so this is only a warning.
review: statefulset-create
object:
  spec:
    template:
      spec:
        containers:
          - name: valkey
            image: lab.test/valkey:9
            env:
              - {name: VALKEY_REPLICATION_MODE, value: primary}
expect:
  allowed: true
  warnings: [cluster-mode-off]
  says: ['containers[0].env', 'mode: replication']
