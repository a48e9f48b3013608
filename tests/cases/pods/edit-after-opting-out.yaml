# With no workload left in the cluster, the labels are the user's.
review: pod-update
object:
  metadata:
    labels: {shardwarden.io/cluster: null, valkey.io/shard-index: null}
expect: {allowed: true}
