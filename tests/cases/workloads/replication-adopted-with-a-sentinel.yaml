# It would be managed at once, so the fault is no mere warning.
review: statefulset-update
both:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/cluster: null, shardwarden.io/replicas-per-shard: null}
      spec:
        containers:
          - name: valkey
            image: lab.test/valkey:9
            command: [valkey-server, /conf/server.conf]
          - name: watch
            image: lab.test/valkey:9
            command: [valkey-sentinel, /data/sentinel.conf]
object:
  metadata:
    annotations: {shardwarden.io/cluster: cache, shardwarden.io/mode: replication}
expect:
  allowed: false
  refusals: [sentinel]
