# The password is in a file that the configuration includes.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: true
  reports: {clusters: [{access: [{password: found, passwordSource: key auth.conf of Secret login}]}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
data:
  server.conf: |
    cluster-enabled yes
    appendonly yes
    dir /data
    protected-mode no
    include /login/auth.conf
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData:
  auth.conf: |
    requirepass example-only
    primaryauth example-only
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
          command: [valkey-server, /conf/server.conf]
          volumeMounts: [{name: data, mountPath: /data}, {name: conf, mountPath: /conf}, {name: login, mountPath: /login}]
      volumes:
        - {name: conf, configMap: {name: conf}}
        - {name: login, secret: {secretName: login}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
