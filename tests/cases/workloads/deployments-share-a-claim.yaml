# A copy of another Deployment, claim and all.
review: deployment-create
others:
  - metadata: {name: cache-1-1}
    spec:
      selector:
        matchLabels: {member: cache-1-1}
      template:
        metadata:
          labels: {member: cache-1-1}
expect:
  allowed: true
  warnings: [shared-storage]
  says: [those of Deployment cache-1-1 would share claim cache-1-0]
