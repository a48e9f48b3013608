# The whole configuration is in the input.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: true
  warnings: [cluster-mode-off]
  says: [its configuration leaves cluster mode off]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
data:
  server.conf: |
    appendonly yes
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cache}
spec:
  replicas: 6
  template:
    metadata:
      annotations: {shardwarden.io/cluster: cache}
    spec:
      containers:
        - name: valkey
          command: [valkey-server, /conf/server.conf]
          volumeMounts: [{name: conf, mountPath: /conf}]
      volumes: [{name: conf, configMap: {name: conf}}]
  volumeClaimTemplates: [{metadata: {name: data}}]
