# Layout by-name would lead to a second refusal, for the last of them.
review: statefulset-create
both:
  metadata:
    annotations: {shardwarden.io/manage: heal}
  spec: {replicas: 2}
object:
  metadata: {name: cache-2}
others:
  - metadata: {name: cache-1}
expect:
  allowed: false
  refusals: [position-taken]
  warnings: [few-shards]
  says: ['valkey.io/shard-index: "1", and set shardwarden.io/shards to the number of shards [']
