# An init container may keep running.
review: statefulset-create
object:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
      spec:
        initContainers:
          - {name: sentinel, image: 'lab.test/valkey:9', restartPolicy: Always}
expect:
  allowed: false
  refusals: [sentinel]
  says: ['initContainers[0]']
