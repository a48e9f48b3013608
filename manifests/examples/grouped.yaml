# Layout grouped: one StatefulSet, whose pods make the shards {0,1} {2,3} {4,5}.
# `kubectl scale statefulset cache --replicas 8` adds a shard.
apiVersion: v1
kind: Service
metadata:
  name: cache
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: cache}
  ports:
    - {name: valkey, port: 6379}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cache
spec:
  replicas: 6
  serviceName: cache
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: cache}
  template:
    metadata:
      labels: {app: cache}
      annotations:
        shardwarden.io/cluster: cache
        shardwarden.io/replicas-per-shard: "1"
    spec:
      containers:
        - name: valkey
          image: valkey/valkey:9.1.0
          command: [valkey-server, --cluster-enabled, "yes", --appendonly, "yes", --protected-mode, "no", --dir, /data]
          ports:
            - {name: valkey, containerPort: 6379}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
