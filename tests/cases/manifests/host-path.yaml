# A folder of the node outlives the pod, but is not its alone.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: true
  warnings: [shared-storage]
  says: [pods on one node would share the node's folder /srv/cache]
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
          command: [valkey-server, --cluster-enabled, "yes", --appendonly, "yes", --dir, /data, --protected-mode, "no"]
          volumeMounts: [{name: data, mountPath: /data}]
      volumes:
        - {name: data, hostPath: {path: /srv/cache}}
