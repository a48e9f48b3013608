# A plain primary with two replicas and no cluster mode. Both StatefulSets pin shard 0, so all three pods stay on
# different nodes. shardwarden places and labels them, and does not fail over.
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
  name: cache-primary
spec:
  replicas: 1
  serviceName: cache
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: cache, set: primary}
  template:
    metadata:
      labels: {app: cache, set: primary}
      annotations:
        shardwarden.io/cluster: cache
        shardwarden.io/replicas-per-shard: "2"
        shardwarden.io/manage: observe
        valkey.io/shard-index: "0"
    spec:
      containers:
        - name: valkey
          image: valkey/valkey:9.1.0
          command: [valkey-server, --appendonly, "yes", --protected-mode, "no", --dir, /data]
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
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cache-replica
spec:
  replicas: 2
  serviceName: cache
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: cache, set: replica}
  template:
    metadata:
      labels: {app: cache, set: replica}
      annotations:
        shardwarden.io/cluster: cache
        shardwarden.io/replicas-per-shard: "2"
        shardwarden.io/manage: observe
        valkey.io/shard-index: "0"
        valkey.io/node-index: "1"
    spec:
      containers:
        - name: valkey
          image: valkey/valkey:9.1.0
          command: [valkey-server, --appendonly, "yes", --protected-mode, "no", --dir, /data]
          args: [--replicaof, cache-primary-0.cache, "6379"]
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
