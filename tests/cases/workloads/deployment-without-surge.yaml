# A rolling update without surge is fine.
review: deployment-create
object:
  spec:
    strategy:
      type: RollingUpdate
      rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
expect: {allowed: true}
