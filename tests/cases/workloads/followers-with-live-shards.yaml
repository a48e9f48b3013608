# Six followers would make six shards.
review: statefulset-create
object:
  metadata:
    name: cache-follower
    annotations: {shardwarden.io/shards: '3'}
  spec:
    replicas: 6
    template:
      metadata:
        annotations: {shardwarden.io/layout: leader-follower, shardwarden.io/replicas-per-shard: '2'}
expect:
  allowed: false
  refusals: [shard-count]
  says: [cache-follower-5 would join shard 5, 'shards: "3" in the pod template']
