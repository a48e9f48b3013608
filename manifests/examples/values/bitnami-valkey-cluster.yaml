# For Bitnami's `valkey-cluster`: three shards, formed by shardwarden instead of by pod 0.
cluster:
  init: false
  nodes: 6
  replicas: 1

valkey:
  podAnnotations:
    shardwarden.io/cluster: cache
    shardwarden.io/replicas-per-shard: "1"
  # The chart syncs replicas from disk with no delay, so without AOF a primary that restarts wipes them at once.
  useAOFPersistence: "yes"
  # By default each pod waits for the DNS name of every other, so one Pending pod stops them all. shardwarden
  # reconnects nodes whose IPs have changed.
  extraEnvVars:
    - name: VALKEY_CLUSTER_DYNAMIC_IPS
      value: "no"
    - name: VALKEY_CLUSTER_ANNOUNCE_IP
      valueFrom:
        fieldRef:
          fieldPath: status.podIP
