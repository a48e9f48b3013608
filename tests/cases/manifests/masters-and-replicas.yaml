# A StatefulSet cannot be renamed, so the fix is the layout that takes these names.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: false
  refusals: [partial-shard, partial-shard]
  says: ['; set shardwarden.io/layout to leader-follower and shardwarden.io/shards to 3,']
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cache-masters}
spec:
  replicas: 3
  serviceName: cache-masters
  selector: {matchLabels: {app: cache-masters}}
  template:
    metadata:
      labels: {app: cache-masters}
      annotations:
        shardwarden.io/cluster: cache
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
metadata: {name: cache-replicas}
spec:
  replicas: 3
  serviceName: cache-replicas
  selector: {matchLabels: {app: cache-replicas}}
  template:
    metadata:
      labels: {app: cache-replicas}
      annotations:
        shardwarden.io/cluster: cache
    spec:
      containers:
        - name: valkey
          image: valkey/valkey:9.1.0
          command: [valkey-server, --cluster-enabled, "yes", --appendonly, "yes", --dir, /data, --protected-mode, "no"]
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
