# The settings name what the pod does not have.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: true
  warnings: [no-access, no-access]
  says: [the pod has no container server, the pod does not refer to Secret login]
  reports: {clusters: [{access: [{container: null}]}]}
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
        shardwarden.io/container: server
        shardwarden.io/auth-secret: login/word
    spec:
      containers:
        - name: valkey
          image: valkey/valkey:9.1.0
          command: [valkey-server, --cluster-enabled, "yes", --appendonly, "yes", --dir, /data, --protected-mode, "no"]
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
