# As Argo Rollouts makes them.
review: deployment-pod-create
object:
  metadata:
    labels: {pod-template-hash: null}
    annotations: {valkey.io/shard-index: '1'}
expect:
  allowed: true
  warnings: [unmanaged-owner]
  says: [a ReplicaSet of apps/v1]
