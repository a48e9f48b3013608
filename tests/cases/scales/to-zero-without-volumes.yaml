# Scaling back would not bring the data back.
review: scale
old:
  spec: {replicas: 6}
object:
  spec: {replicas: null}
workload:
  spec: {volumeClaimTemplates: null}
expect:
  allowed: true
  warnings: [stopped]
  says: [what only they hold is lost]
