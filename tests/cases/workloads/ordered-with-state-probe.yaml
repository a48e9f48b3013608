# Pod 0 would wait for ever.
review: statefulset-create
object:
  spec:
    podManagementPolicy: null
    template:
      spec:
        containers:
          - name: valkey
            image: lab.test/valkey:9
            readinessProbe:
              exec:
                command: [sh, -c, 'valkey-cli cluster info | grep cluster_state:ok']
expect:
  allowed: false
  refusals: [ordered-readiness]
  says: ['containers[0].readinessProbe', Parallel]
