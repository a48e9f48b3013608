# Mending is never refused.
review: statefulset-update
old:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/cluster: Cache}
live: true
expect: {allowed: true}
