# A chart has one podAnnotations for all its StatefulSets, so only their names can tell the shards.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: true
  reports:
    clusters:
      - shards: 3
        shortfall: ''
        members:
          - {name: cache-shard-0-0, shard: 0, nodeIndex: 0}
          - {name: cache-shard-0-1, shard: 0, nodeIndex: 1}
          - {name: cache-shard-1-0, shard: 1, nodeIndex: 0}
          - {name: cache-shard-1-1, shard: 1, nodeIndex: 1}
          - {name: cache-shard-2-0, shard: 2, nodeIndex: 0}
          - {name: cache-shard-2-1, shard: 2, nodeIndex: 1}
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
