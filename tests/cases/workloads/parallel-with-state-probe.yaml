# With parallel start-up the probe is fine.
review: statefulset-create
object:
  spec:
    template:
      spec:
        containers:
          - name: valkey
            image: lab.test/valkey:9
            readinessProbe:
              exec:
                command: [sh, -c, 'valkey-cli cluster info | grep cluster_state:ok']
expect: {allowed: true}
