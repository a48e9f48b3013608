# The followers of shard 3 came last, and the others are not moved.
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
    replicas: 4
    template:
      metadata:
        annotations: {shardwarden.io/replicas-per-shard: '1'}
expect:
  allowed: false
  refusals: [reshuffle]
  warnings: [workloads-disagree]
  says: [remove the shards that were added]
