# For CloudPirates' `redis`: three shards. The chart's hook Job always runs `redis-cli --cluster create`, so
# shardwarden places the pods for the shards that this will make, and heals the cluster once it is formed.
architecture: cluster
replicaCount: 6
clusterReplicaCount: 1

podAnnotations:
  shardwarden.io/cluster: cache
  shardwarden.io/layout: valkey-cli
  shardwarden.io/shards: "3"
  shardwarden.io/replicas-per-shard: "1"
