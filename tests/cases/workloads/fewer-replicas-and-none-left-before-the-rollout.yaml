# Without `rollingUpdate`, an evicted pod returns with the old template, and restarts again once it is alone.
review: statefulset-update
both:
  spec:
    updateStrategy: {rollingUpdate: null}
    volumeClaimTemplates: null
old:
  spec:
    replicas: 9
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '2'}
object:
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '0'}
record:
  shards:
    - [cache-0, cache-1, cache-2]
    - [cache-3, cache-4, cache-5]
    - [cache-6, cache-7, cache-8]
  replicasPerShard: 2
expect: {allowed: false, refusals: [reshuffle], warnings: [no-replicas, no-persistence], says: ['partition: 0']}
