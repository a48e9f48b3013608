# Each shard must span zones, and no container starts before its zone is known. The pods meet the `restricted`
# Pod Security level, and so does the init container that shardwarden adds.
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
        shardwarden.io/zone-spread: required
        shardwarden.io/max-skew: "1"
        shardwarden.io/zone-keys: topology.kubernetes.io/zone
        shardwarden.io/wait-for-zone: "true"
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: valkey
          image: valkey/valkey:9.1.0
          command: [valkey-server, --cluster-enabled, "yes", --appendonly, "yes", --protected-mode, "no", --dir, /data]
          args: [--availability-zone, $(INSTANCE_AVAILABILITY_ZONE)]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {cpu: "1", memory: 256Mi}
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
