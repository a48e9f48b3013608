# No pod would ever be Ready.
review: statefulset-create
object:
  spec:
    podManagementPolicy: OrderedReady
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
      spec:
        containers:
          - name: valkey
            image: lab.test/valkey:9
            readinessProbe:
              exec:
                command: [sh, -c, 'valkey-cli cluster info | grep -q cluster_state:ok']
expect:
  allowed: false
  refusals: [cluster-mode-on]
  says: [readinessProbe, probe with PING]
