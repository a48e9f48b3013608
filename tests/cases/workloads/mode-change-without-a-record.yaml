# Running pods are taken to have data.
review: statefulset-update
object:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
live: true
expect:
  allowed: false
  refusals: [mode-change]
