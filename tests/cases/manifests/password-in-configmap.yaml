# The password is the requirepass of a mounted ConfigMap.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: true
  reports: {clusters: [{access: [{password: found, passwordSource: key server.conf of ConfigMap conf}]}]}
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
    requirepass example-only
    masterauth example-only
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
          volumeMounts: [{name: conf, mountPath: /conf}, {name: data, mountPath: /data}]
      volumes:
        - {name: conf, configMap: {name: conf}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
