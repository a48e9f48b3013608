# The names tell which layout is meant.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: false
  refusals: [shard-count, shard-count, shard-count]
  says: ['; set shardwarden.io/layout to by-name [']
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cache-shard-0}
spec:
  replicas: 2
  serviceName: cache-shard-0
  selector: {matchLabels: {app: cache-shard-0}}
  template:
    metadata:
      labels: {app: cache-shard-0}
      annotations:
        shardwarden.io/cluster: cache
        shardwarden.io/shards: "3"
    spec:
      containers:
        - name: valkey
          image: valkey/valkey:9.1.0
          command: [valkey-server, --cluster-enabled, "yes", --appendonly, "yes", --dir, /data, --protected-mode, "no"]
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cache-shard-1}
spec:
  replicas: 2
  serviceName: cache-shard-1
  selector: {matchLabels: {app: cache-shard-1}}
  template:
    metadata:
      labels: {app: cache-shard-1}
      annotations:
        shardwarden.io/cluster: cache
        shardwarden.io/shards: "3"
    spec:
      containers:
        - name: valkey
          image: valkey/valkey:9.1.0
          command: [valkey-server, --cluster-enabled, "yes", --appendonly, "yes", --dir, /data, --protected-mode, "no"]
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cache-shard-2}
spec:
  replicas: 2
  serviceName: cache-shard-2
  selector: {matchLabels: {app: cache-shard-2}}
  template:
    metadata:
      labels: {app: cache-shard-2}
      annotations:
        shardwarden.io/cluster: cache
        shardwarden.io/shards: "3"
    spec:
      containers:
        - name: valkey
          image: valkey/valkey:9.1.0
          command: [valkey-server, --cluster-enabled, "yes", --appendonly, "yes", --dir, /data, --protected-mode, "no"]
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
