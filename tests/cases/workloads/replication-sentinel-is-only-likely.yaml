# A file's name is no proof, so it does not refuse.
review: statefulset-create
object:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
      spec:
        containers:
          - {name: server, image: 'lab.test/valkey:9', command: [sh, /scripts/server.sh], ports: [{containerPort: 6379}]}
          - {name: watcher, image: 'lab.test/valkey:9', command: [sh, /scripts/watch.sh, /etc/sentinel.conf]}
expect:
  allowed: true
  warnings: [sentinel]
