# A flag turns cluster mode off.
review: statefulset-create
object:
  spec:
    template:
      spec:
        containers:
          - name: valkey
            image: lab.test/valkey:9
            args: [/etc/valkey.conf, --cluster-enabled, 'no']
expect:
  allowed: false
  refusals: [cluster-mode-off]
  says: ['containers[0].args']
