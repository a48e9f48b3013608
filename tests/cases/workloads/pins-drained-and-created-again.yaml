# As after a delete with --cascade=orphan.
review: statefulset-create
both:
  metadata:
    name: s3
    annotations: {shardwarden.io/shards: '3'}
  spec:
    replicas: 2
    template:
      metadata:
        annotations: {valkey.io/shard-index: '3'}
others:
  - metadata: {name: s0}
    spec:
      template:
        metadata:
          annotations: {valkey.io/shard-index: '0'}
  - metadata: {name: s1}
    spec:
      template:
        metadata:
          annotations: {valkey.io/shard-index: '1'}
  - metadata: {name: s2}
    spec:
      template:
        metadata:
          annotations: {valkey.io/shard-index: '2'}
record:
  shards:
    - [s0-0, s0-1]
    - [s1-0, s1-1]
    - [s2-0, s2-1]
    - [s3-0, s3-1]
expect:
  allowed: true
  warnings: [shard-count]
