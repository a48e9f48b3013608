# A fault of the template that was there before is not repeated.
review: scale
old:
  spec: {replicas: 6}
object:
  spec: {replicas: 8}
workload:
  spec:
    podManagementPolicy: OrderedReady
    template:
      spec:
        containers:
          - name: valkey
            image: lab.test/valkey:9
            readinessProbe:
              exec:
                command: [sh, -c, 'valkey-cli cluster info | grep cluster_state:ok']
expect:
  allowed: true
