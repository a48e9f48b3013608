# The new follower would be placed by the old value.
review: statefulset-update
both:
  metadata: {name: cache-follower}
  spec:
    replicas: 3
    template:
      metadata:
        annotations:
          shardwarden.io/layout: leader-follower
          shardwarden.io/shards: '3'
          shardwarden.io/replicas-per-shard: '1'
others:
  - metadata: {name: cache-leader}
    spec: {replicas: 3}
record:
  shards:
    - [cache-leader-0, cache-follower-0]
    - [cache-leader-1, cache-follower-1]
    - [cache-leader-2, cache-follower-2]
  layout: leader-follower
  replicasPerShard: 1
object:
  metadata:
    annotations: {shardwarden.io/shards: '4'}
  spec: {replicas: 4}
expect:
  allowed: false
  refusals: [shard-count]
  warnings: [workloads-disagree]
  says: [cache-follower-3 would join shard 0, 'shards: "4" in the pod template']
