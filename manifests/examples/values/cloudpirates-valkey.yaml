# For CloudPirates' `valkey`: a Valkey Cluster of three shards, formed by shardwarden.
architecture: replication
replicaCount: 6

# Not podLabels: the chart copies those into its volumeClaimTemplates, which cannot change.
podAnnotations:
  shardwarden.io/cluster: cache
  shardwarden.io/replicas-per-shard: "1"

config:
  # The chart has no cluster mode. These lines come last, so the first undoes its `replicaof`.
  extraConfig:
    - replicaof no one
    - cluster-enabled yes
    - cluster-allow-replica-migration no
    - appendonly yes
