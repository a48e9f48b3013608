# Beside a shard 0, the names do not count from 1.
review: statefulset-create
both:
  spec:
    replicas: 2
    template:
      metadata:
        annotations: {shardwarden.io/layout: by-name, shardwarden.io/shards: '3'}
object:
  metadata: {name: cache-3}
others:
  - metadata: {name: cache-0}
  - metadata: {name: cache-1}
  - metadata: {name: cache-2}
expect:
  allowed: false
  refusals: [shard-count]
  says: ['; to add one, raise shardwarden.io/shards with it [']
