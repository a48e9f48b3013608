# Before it has slots, anything may change.
review: statefulset-update
record:
  shards:
    - [cache-0, cache-1]
    - [cache-2, cache-3]
    - [cache-4, cache-5]
  formed: false
object:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/cluster: other}
expect: {allowed: true}
