# The script is in the image, so only the variable's name tells.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: true
  reports: {clusters: [{access: [{password: found, passwordSource: key word of Secret login}]}]}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {word: example-only}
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
          image: valkey/valkey:9.1.0
          command: [sh, /start.sh]
          volumeMounts: [{name: data, mountPath: /data}]
          env: [{name: AUTH, valueFrom: {secretKeyRef: {name: login, key: word}}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
