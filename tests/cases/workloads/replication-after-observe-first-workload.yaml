# An upgrade reaches the primary's StatefulSet first.
review: statefulset-update
both:
  metadata: {name: cache-primary}
  spec:
    replicas: 1
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '2', shardwarden.io/manage: observe, valkey.io/shard-index: '0'}
      spec:
        containers:
          - name: valkey
            image: lab.test/valkey:9
            command: [valkey-server, --appendonly, 'yes']
others:
  - metadata: {name: cache-replicas}
    spec:
      replicas: 2
      template:
        metadata:
          annotations: {valkey.io/node-index: '1'}
object:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null, shardwarden.io/manage: null,
          valkey.io/shard-index: null}
record:
  formed: false
  replicasPerShard: 2
  shards:
    - [cache-primary-0, cache-replicas-0, cache-replicas-1]
expect:
  allowed: true
  warnings: [workloads-disagree]
