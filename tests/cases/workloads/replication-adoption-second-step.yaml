# The template repeats what the workload says.
review: statefulset-update
both:
  metadata:
    annotations: {shardwarden.io/cluster: cache, shardwarden.io/mode: replication}
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
old:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/cluster: null, shardwarden.io/mode: null}
record:
  mode: replication
  shards:
    - [cache-0, cache-1, cache-2]
expect: {allowed: true}
