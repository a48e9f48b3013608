# Only the record shows the mode of an adopted pod.
review: pod-update
workload: {}
record:
  mode: replication
  shards:
    - [cache-0, cache-1, cache-2]
object:
  metadata:
    labels: {valkey.io/node-index: '7'}
expect:
  allowed: false
  refusals: [position-edited]
  says: [leave it as it is]
