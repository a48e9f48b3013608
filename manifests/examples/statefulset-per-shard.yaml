# Pins: each StatefulSet names its shard, and its pods' ordinals are their node indexes.
# To add a shard, add a StatefulSet and raise `shards` on all of them. To remove the last, lower `shards` first.
# `shards` stands on the StatefulSets and not in their templates, so that changing it restarts nothing.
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
  name: cache-shard0
  annotations:
    shardwarden.io/shards: "3"
spec:
  replicas: 2
  serviceName: cache
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: cache, shard: "0"}
  template:
    metadata:
      labels: {app: cache, shard: "0"}
      annotations:
        shardwarden.io/cluster: cache
        shardwarden.io/replicas-per-shard: "1"
        valkey.io/shard-index: "0"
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
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cache-shard1
  annotations:
    shardwarden.io/shards: "3"
spec:
  replicas: 2
  serviceName: cache
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: cache, shard: "1"}
  template:
    metadata:
      labels: {app: cache, shard: "1"}
      annotations:
        shardwarden.io/cluster: cache
        shardwarden.io/replicas-per-shard: "1"
        valkey.io/shard-index: "1"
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
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cache-shard2
  annotations:
    shardwarden.io/shards: "3"
spec:
  replicas: 2
  serviceName: cache
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: cache, shard: "2"}
  template:
    metadata:
      labels: {app: cache, shard: "2"}
      annotations:
        shardwarden.io/cluster: cache
        shardwarden.io/replicas-per-shard: "1"
        valkey.io/shard-index: "2"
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
