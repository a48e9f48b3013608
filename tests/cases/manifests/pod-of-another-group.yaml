# As `kubectl get pods -o yaml` lists it, without its owner.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: true
  warnings: [unmanaged-owner]
---
apiVersion: v1
kind: Pod
metadata:
  name: cache-0
  annotations: {shardwarden.io/cluster: cache}
  ownerReferences:
    - {apiVersion: apps.kruise.io/v1beta1, kind: StatefulSet, name: cache, controller: true}
