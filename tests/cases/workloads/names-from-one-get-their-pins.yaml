# The first two were accepted before the third was refused, and have formed nothing.
review: statefulset-update
live: true
both:
  metadata: {name: cache-1}
  spec:
    replicas: 2
    template:
      metadata:
        annotations: {shardwarden.io/layout: by-name, shardwarden.io/shards: '3'}
object:
  spec:
    template:
      metadata:
        annotations: {valkey.io/shard-index: '0'}
others:
  - metadata: {name: cache-2}
record: {shards: [], formed: false}
expect:
  allowed: true
