# A live cluster keeps its name.
review: statefulset-update
record:
  shards:
    - [cache-0, cache-1]
    - [cache-2, cache-3]
    - [cache-4, cache-5]
object:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/cluster: other}
expect:
  allowed: false
  refusals: [reshuffle]
