# Members of different shards may share a node.
review: deployment-create
both:
  spec:
    template:
      spec:
        nodeSelector: {kubernetes.io/hostname: node1}
others:
  - metadata: {name: cache-0-1}
    spec:
      selector:
        matchLabels: {member: cache-0-1}
      template:
        metadata:
          labels: {member: cache-0-1}
        spec:
          volumes: [{name: data, persistentVolumeClaim: {claimName: cache-0-1}}]
expect: {allowed: true}
