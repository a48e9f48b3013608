# Two members of a shard name the same node.
review: deployment-create
both:
  spec:
    template:
      spec:
        nodeSelector: {kubernetes.io/hostname: node1}
others:
  - metadata: {name: cache-1-1}
    spec:
      selector:
        matchLabels: {member: cache-1-1}
      template:
        metadata:
          labels: {member: cache-1-1}
        spec:
          volumes: [{name: data, persistentVolumeClaim: {claimName: cache-1-1}}]
expect:
  allowed: false
  refusals: [forced-together]
