# For the chart `redis-cluster` of the OT redis-operator: placement only. Follower i never shares a node with
# leader i. The operator forms and heals the cluster.
redisCluster:
  clusterSize: 3

# The operator copies these to both StatefulSets and their pods.
annotations:
  shardwarden.io/cluster: cache
  shardwarden.io/layout: leader-follower
  shardwarden.io/shards: "3"
  shardwarden.io/replicas-per-shard: "1"
  shardwarden.io/manage: observe
