# For Bitnami's `valkey`: one primary and two replicas, with failover and no Sentinel. Clients use `cache-rw`.
architecture: replication

primary:
  podAnnotations:
    shardwarden.io/cluster: cache
    shardwarden.io/mode: replication

replica:
  replicaCount: 2
  podAnnotations:
    shardwarden.io/cluster: cache
    shardwarden.io/mode: replication
  # The chart's own probes also ping the pod of the primary StatefulSet. While that is away, they would restart every
  # replica, the promoted one too. These ask the pod's own server only.
  customLivenessProbe:
    exec:
      command: [sh, -c, /health/ping_liveness_local.sh 5]
    initialDelaySeconds: 20
    periodSeconds: 5
    timeoutSeconds: 6
    failureThreshold: 5
  customReadinessProbe:
    exec:
      command: [sh, -c, /health/ping_readiness_local.sh 1]
    periodSeconds: 5
    timeoutSeconds: 2
    failureThreshold: 5
