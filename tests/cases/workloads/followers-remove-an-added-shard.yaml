# Its followers have the highest ordinals.
review: statefulset-update
both:
  metadata: {name: cache-follower}
  spec:
    replicas: 8
    template:
      metadata:
        annotations:
          shardwarden.io/layout: leader-follower
          shardwarden.io/shards: '4'
          shardwarden.io/replicas-per-shard: '2'
others:
  - metadata: {name: cache-leader}
    spec: {replicas: 4}
record:
  shards:
    - [cache-leader-0, cache-follower-0, cache-follower-3]
    - [cache-leader-1, cache-follower-1, cache-follower-4]
    - [cache-leader-2, cache-follower-2, cache-follower-5]
    - [cache-leader-3, cache-follower-6, cache-follower-7]
  layout: leader-follower
  replicasPerShard: 2
object:
  spec:
    replicas: 6
    template:
      metadata:
        annotations: {shardwarden.io/shards: '3'}
expect:
  allowed: true
  warnings: [workloads-disagree]
