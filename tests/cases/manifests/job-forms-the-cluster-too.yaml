# The Job and shardwarden would both form the cluster.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: true
  warnings: [second-manager]
  says: [Job form forms the cluster too]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cache}
spec:
  replicas: 6
  serviceName: cache
  podManagementPolicy: Parallel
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
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: form}
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: form
          image: valkey/valkey:9.1.0
          command: [sh, -c, 'valkey-cli --cluster create $(seq -f cache-%g.cache:6379 0 5) --cluster-replicas 1 --cluster-yes']
