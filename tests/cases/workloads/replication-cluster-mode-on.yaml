# The servers would form a Valkey Cluster.
review: statefulset-create
object:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
      spec:
        containers:
          - name: valkey
            image: lab.test/valkey:9
            args: [--cluster-enabled, 'yes']
expect:
  allowed: false
  refusals: [cluster-mode-on]
  says: ['containers[0].args', remove shardwarden.io/mode]
