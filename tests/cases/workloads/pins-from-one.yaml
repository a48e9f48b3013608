# Shards that are numbered from 1 would never form.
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
expect:
  allowed: false
  refusals: [shard-count]
  says: [shards count from 0, 'valkey.io/shard-index]', 'number the shards from 0 [']
