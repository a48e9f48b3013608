# A higher `shards` would be accepted, and then wait for a shard 0 that never comes.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: false
  refusals: [shard-count]
  says: ['; if the names count from 1, pin each workload', 'valkey.io/shard-index: "2", or number the shards from 0 [']
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cache-1}
spec:
  replicas: 2
  serviceName: cache-1
  selector: {matchLabels: {app: cache-1}}
  template:
    metadata:
      labels: {app: cache-1}
      annotations:
        shardwarden.io/cluster: cache
        shardwarden.io/shards: "3"
        shardwarden.io/layout: by-name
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
metadata: {name: cache-2}
spec:
  replicas: 2
  serviceName: cache-2
  selector: {matchLabels: {app: cache-2}}
  template:
    metadata:
      labels: {app: cache-2}
      annotations:
        shardwarden.io/cluster: cache
        shardwarden.io/shards: "3"
        shardwarden.io/layout: by-name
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
metadata: {name: cache-3}
spec:
  replicas: 2
  serviceName: cache-3
  selector: {matchLabels: {app: cache-3}}
  template:
    metadata:
      labels: {app: cache-3}
      annotations:
        shardwarden.io/cluster: cache
        shardwarden.io/shards: "3"
        shardwarden.io/layout: by-name
    spec:
      containers:
        - name: valkey
          image: valkey/valkey:9.1.0
          command: [valkey-server, --cluster-enabled, "yes", --appendonly, "yes", --dir, /data, --protected-mode, "no"]
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
