# A StatefulSet for each shard loses a member.
review: scale
old:
  spec: {replicas: 2}
object:
  spec: {replicas: 1}
workload:
  metadata: {name: d}
  spec:
    replicas: 2
    template:
      metadata:
        annotations: {valkey.io/shard-index: '3', shardwarden.io/shards: '4'}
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
expect:
  allowed: false
  refusals: [partial-shard]
  says: ['to 2, or first lower shardwarden.io/shards to 3 [']
