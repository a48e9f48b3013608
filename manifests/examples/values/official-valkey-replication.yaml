# For the chart `valkey` of valkey-io/valkey-helm: one primary and two replicas, with failover. Clients use `cache-rw`.
#   kubectl create secret generic cache-users --from-literal=default=PASSWORD
podAnnotations:
  shardwarden.io/cluster: cache
  shardwarden.io/mode: replication

replica:
  enabled: true
  replicas: 2
  persistence:
    size: 1Gi

auth:
  enabled: true
  usersExistingSecret: cache-users
  aclUsers:
    default:
      permissions: "~* &* +@all"

# Optional. With snapshots alone, a crash of every pod costs the writes since the last one.
valkeyConfig: |
  appendonly yes
