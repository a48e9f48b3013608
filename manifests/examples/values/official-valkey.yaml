# For the chart `valkey` of valkey-io/valkey-helm: a Valkey Cluster of three shards, formed by shardwarden.
#   kubectl create secret generic cache-users --from-literal=default=PASSWORD
podAnnotations:
  shardwarden.io/cluster: cache
  shardwarden.io/replicas-per-shard: "1"

replica:
  enabled: true
  replicas: 5 # one less than the pods
  persistence:
    size: 1Gi

auth:
  enabled: true
  usersExistingSecret: cache-users
  aclUsers:
    default:
      permissions: "~* &* +@all"

# The chart has no cluster mode. These lines come last, so the first undoes its `replicaof`.
valkeyConfig: |
  replicaof no one
  cluster-enabled yes
  cluster-allow-replica-migration no
  appendonly yes
