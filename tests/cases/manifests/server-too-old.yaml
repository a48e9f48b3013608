# The image's tag names a server that cannot be managed.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: true
  warnings: [old-server]
  says: ['containers[0].image: its tag names Redis 6.2,', older than Redis 7.0]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cache}
spec:
  replicas: 6
  serviceName: cache
  selector: {matchLabels: {app: cache}}
  template:
    metadata:
      labels: {app: cache}
      annotations:
        shardwarden.io/cluster: cache
    spec:
      containers:
        - name: valkey
          image: redis:6.2
          command: [redis-server, --cluster-enabled, "yes", --appendonly, "yes", --dir, /data]
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
