# A chart of one primary and its replicas, with a Sentinel in each pod.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: true
  warnings: [sentinel]
  says: [its Sentinel does the failovers, 'set shardwarden.io/manage: observe']
---
apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
data:
  server.conf: |
    appendonly yes
    dir /data
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cache}
spec:
  replicas: 3
  serviceName: cache
  selector: {matchLabels: {app: cache}}
  template:
    metadata:
      labels: {app: cache}
      annotations:
        shardwarden.io/cluster: cache
        shardwarden.io/replicas-per-shard: "2"
    spec:
      containers:
        - name: valkey
          image: valkey/valkey:9.1.0
          command: [valkey-server, /conf/server.conf]
          volumeMounts: [{name: data, mountPath: /data}, {name: conf, mountPath: /conf}]
        - {name: sentinel, image: "valkey/valkey:9.1.0", command: [valkey-sentinel, /data/sentinel.conf]}
      volumes:
        - {name: conf, configMap: {name: conf}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
