# shardwarden records what is true.
review: pod-update
workload: {}
request:
  userInfo: {username: 'system:serviceaccount:shardwarden:shardwarden'}
object:
  metadata:
    labels: {valkey.io/shard-index: '2'}
expect: {allowed: true}
