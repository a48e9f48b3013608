# A member with data cannot be pinned to another shard.
review: statefulset-update
both:
  metadata:
    name: d
    annotations: {shardwarden.io/shards: '4'}
  spec:
    replicas: 2
    template:
      metadata:
        annotations: {valkey.io/shard-index: '3'}
others:
  - metadata: {name: a}
    spec:
      template:
        metadata:
          annotations: {valkey.io/shard-index: '0'}
  - metadata: {name: b}
    spec:
      template:
        metadata:
          annotations: {valkey.io/shard-index: '1'}
  - metadata: {name: c}
    spec:
      template:
        metadata:
          annotations: {valkey.io/shard-index: '2'}
record:
  shards:
    - [a-0, a-1]
    - [b-0, b-1]
    - [c-0, c-1]
    - [d-0, d-1]
object:
  spec:
    template:
      metadata:
        annotations: {valkey.io/shard-index: '5'}
expect:
  allowed: false
  refusals: [reshuffle]
