# The probe of a replica that is promoted would fail for as long as the home is down.
review: statefulset-create
object:
  spec:
    replicas: 3
    template:
      metadata:
        annotations:
          shardwarden.io/mode: replication
          shardwarden.io/replicas-per-shard: null
      spec:
        containers:
          - name: valkey
            image: lab.test/valkey:9
            readinessProbe:
              exec:
                command: [sh, -c, /health/ping_readiness_local_and_master.sh 5]
expect:
  allowed: true
  warnings: [probe-needs-home]
  says: ['containers[0].readinessProbe', ping_liveness_local.sh]
