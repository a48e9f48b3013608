# Only its port shows it.
review: statefulset-create
object:
  spec:
    template:
      spec:
        containers:
          - {name: server, image: 'lab.test/valkey:9', command: [sh, /scripts/server.sh], ports: [{containerPort: 6379}]}
          - {name: watcher, image: 'lab.test/valkey:9', command: [sh, /scripts/watch.sh], ports: [{containerPort: 26379}]}
expect:
  allowed: true
  warnings: [sentinel]
  says: ['containers[1]: it seems to run a Sentinel']
