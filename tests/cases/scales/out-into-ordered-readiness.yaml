# Without pods, the probe did no harm.
review: scale
old:
  spec: {replicas: null}
object:
  spec: {replicas: 6}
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
  allowed: false
  refusals: [ordered-readiness]
