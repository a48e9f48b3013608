# The hook and shardwarden would both hand over.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: true
  warnings: [second-manager]
  says: [it changes roles too]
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
      annotations: {shardwarden.io/cluster: cache}
    spec:
      containers:
        - name: valkey
          command: [valkey-server, /conf/server.conf]
          volumeMounts: [{name: conf, mountPath: /conf}]
          lifecycle: {preStop: {exec: {command: [valkey-cli, cluster, failover]}}}
      volumes: [{name: conf, configMap: {name: conf}}]
  volumeClaimTemplates: [{metadata: {name: data}}]
