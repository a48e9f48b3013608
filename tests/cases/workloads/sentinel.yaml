# It does the failovers, so the advice is neither a mode nor more shards.
review: statefulset-create
object:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '2'}
      spec:
        containers:
          - name: valkey
            image: lab.test/valkey:9
            command: [valkey-server, /conf/server.conf]
          - name: watch
            image: lab.test/valkey:9
            command: [valkey-sentinel, /data/sentinel.conf]
expect:
  allowed: true
  warnings: [sentinel]
  says: [its Sentinel does the failovers, 'manage: observe']
