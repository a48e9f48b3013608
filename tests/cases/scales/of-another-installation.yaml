# Another installation's workload.
review: scale
old:
  spec: {replicas: 6}
object:
  spec: {replicas: 7}
workload:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/controller: blue}
expect: {allowed: true}
