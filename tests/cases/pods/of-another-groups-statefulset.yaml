# OpenKruise's. It is still placed.
review: pod-create
object:
  metadata:
    ownerReferences:
      - {apiVersion: apps.kruise.io/v1beta1, kind: StatefulSet, name: cache, controller: true}
expect:
  allowed: true
  warnings: [unmanaged-owner]
  says: [a StatefulSet of apps.kruise.io/v1beta1]
  position: [1, 1]
