# For CloudPirates' `valkey` with its Sentinels: each pod on its own node. Sentinel fails over, so shardwarden only
# places, labels and reports.
architecture: replication
replicaCount: 3

sentinel:
  enabled: true

podAnnotations:
  shardwarden.io/cluster: cache
  shardwarden.io/replicas-per-shard: "2" # one less than replicaCount
  shardwarden.io/shards: "1"
  shardwarden.io/manage: observe
