# Sentinels in a workload of their own would fail over too.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: true
  warnings: [second-manager]
  says: [StatefulSet watchers does failovers too]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cache}
spec:
  replicas: 3
  serviceName: cache
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: cache}}
  template:
    metadata:
      labels: {app: cache}
      annotations:
        shardwarden.io/cluster: cache
        shardwarden.io/mode: replication
    spec:
      containers:
        - name: valkey
          image: valkey/valkey:9.1.0
          command: [valkey-server, --appendonly, "yes", --dir, /data, --protected-mode, "no"]
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: watchers}
spec:
  replicas: 3
  selector: {matchLabels: {app: watchers}}
  template:
    metadata:
      labels: {app: watchers}
    spec:
      containers:
        - name: watcher
          image: valkey/valkey:9.1.0
          command: [valkey-server, /etc/watcher.conf, --sentinel]
