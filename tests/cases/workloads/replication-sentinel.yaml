# Two deciders must never act together.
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
            command: [valkey-server, /conf/server.conf]
          - name: watch
            image: lab.test/valkey:9
            command: [valkey-sentinel, /data/sentinel.conf]
expect:
  allowed: false
  refusals: [sentinel]
  says: ['containers[1]: it runs a Sentinel', 'manage: observe']
