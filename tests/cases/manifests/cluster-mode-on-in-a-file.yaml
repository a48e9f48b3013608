# The whole configuration is in the input.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: true
  warnings: [cluster-mode-on]
  says: [its configuration turns cluster mode on]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
data:
  server.conf: |
    cluster-enabled yes
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cache}
spec:
  replicas: 6
  template:
    metadata:
      annotations: {shardwarden.io/cluster: cache, shardwarden.io/mode: replication}
    spec:
      containers:
        - name: valkey
          command: [valkey-server, /conf/server.conf]
          volumeMounts: [{name: conf, mountPath: /conf}]
      volumes: [{name: conf, configMap: {name: conf}}]
  volumeClaimTemplates: [{metadata: {name: data}}]
