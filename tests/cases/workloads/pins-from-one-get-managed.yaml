# So would the step to `manage: full`.
review: statefulset-update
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
    - []
    - [s1-0, s1-1]
    - [s2-0, s2-1]
    - [s3-0, s3-1]
old:
  metadata:
    annotations: {shardwarden.io/manage: observe}
expect:
  allowed: false
  refusals: [shard-count]
