# It joins the first shard that is short.
review: pod-create
record:
  shards:
    - [cache-0, cache-1]
    - [cache-2, cache-3]
    - [cache-4, cache-5]
object:
  metadata:
    name: cache-7
    labels: {statefulset.kubernetes.io/pod-name: cache-7, apps.kubernetes.io/pod-index: '7'}
    annotations: {shardwarden.io/replicas-per-shard: '2'}
expect:
  allowed: true
  position: [1, 2]
