# For Bitnami's `valkey`: one primary and two replicas, each on its own node. This is no Valkey Cluster, so
# shardwarden places, labels and reports, and nothing fails over.
architecture: replication

primary:
  podAnnotations:
    shardwarden.io/cluster: cache
    shardwarden.io/replicas-per-shard: "2"
    shardwarden.io/shards: "1"
    shardwarden.io/manage: observe
    valkey.io/shard-index: "0"

replica:
  replicaCount: 2
  podAnnotations:
    shardwarden.io/cluster: cache
    shardwarden.io/replicas-per-shard: "2"
    shardwarden.io/shards: "1"
    shardwarden.io/manage: observe
    valkey.io/shard-index: "0"
    valkey.io/node-index: "1"
