# It is as live as one whose template opted in.
review: statefulset-update
both:
  metadata:
    annotations: {shardwarden.io/cluster: cache, shardwarden.io/mode: replication}
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/cluster: null, shardwarden.io/replicas-per-shard: null}
object:
  metadata:
    annotations: {shardwarden.io/cluster: other}
record:
  mode: replication
  shards:
    - [cache-0, cache-1, cache-2]
expect:
  allowed: false
  refusals: [reshuffle]
  says: [its Services]
