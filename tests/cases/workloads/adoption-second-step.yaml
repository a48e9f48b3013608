# The recorded shards stand, whatever the layout would say.
review: statefulset-update
both:
  metadata:
    annotations: {shardwarden.io/cluster: cache}
old:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/cluster: null, shardwarden.io/replicas-per-shard: null}
record:
  shards:
    - [cache-0, cache-4]
    - [cache-1, cache-5]
    - [cache-2, cache-3]
expect: {allowed: true}
