# A position never depends on the workload's own annotations.
review: statefulset-create
object:
  metadata:
    annotations: {shardwarden.io/shards: '3'}
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/layout: valkey-cli}
expect:
  allowed: false
  refusals: [no-position]
  says: [shardwarden.io/shards in its pod template]
