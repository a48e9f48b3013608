# For CloudPirates' `valkey`: one primary and two replicas, with failover and no Sentinel. Clients use `cache-rw`.
architecture: replication
replicaCount: 3

# Not podLabels: the chart copies those into its volumeClaimTemplates, which cannot change.
podAnnotations:
  shardwarden.io/cluster: cache
  shardwarden.io/mode: replication

config:
  # Optional. With snapshots alone, a crash of every pod costs the writes since the last one.
  extraConfig:
    - appendonly yes
