# Another webhook took it away.
review: pod-placed
object:
  metadata:
    labels: {valkey.io/shard-index: '0'}
    annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
  spec: {affinity: null}
expect:
  allowed: false
  refusals: [rule-removed]
