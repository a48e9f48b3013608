# Its selector matches another's pods.
review: deployment-create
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
object:
  spec:
    selector:
      matchLabels: {member: null}
expect:
  allowed: false
  refusals: [selector-overlap]
  says: [cache-1-1]
