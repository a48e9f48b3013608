# Layout leader-follower: leader i and follower i are shard i. The names say nothing about today's roles.
# For two followers in each shard, give cache-follower 6 replicas, and both replicas-per-shard "2".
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
  name: cache-leader
spec:
  replicas: 3
  serviceName: cache
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: cache, set: leader}
  template:
    metadata:
      labels: {app: cache, set: leader}
      annotations:
        shardwarden.io/cluster: cache
        shardwarden.io/layout: leader-follower
        shardwarden.io/shards: "3"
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
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cache-follower
spec:
  replicas: 3
  serviceName: cache
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: cache, set: follower}
  template:
    metadata:
      labels: {app: cache, set: follower}
      annotations:
        shardwarden.io/cluster: cache
        shardwarden.io/layout: leader-follower
        shardwarden.io/shards: "3"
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
