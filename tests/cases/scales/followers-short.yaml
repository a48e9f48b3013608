# The followers alone are scaled in.
review: scale
old:
  spec: {replicas: 4}
object:
  spec: {replicas: 3}
workload:
  metadata: {name: cache-follower}
  spec:
    replicas: 4
    template:
      metadata:
        annotations: {shardwarden.io/layout: leader-follower, shardwarden.io/shards: '4'}
others:
  - metadata: {name: cache-leader}
record:
  shards:
    - [cache-leader-0, cache-follower-0]
    - [cache-leader-1, cache-follower-1]
    - [cache-leader-2, cache-follower-2]
    - [cache-leader-3, cache-follower-3]
  layout: leader-follower
expect:
  allowed: false
  refusals: [partial-shard]
  says: [first lower shardwarden.io/shards]
