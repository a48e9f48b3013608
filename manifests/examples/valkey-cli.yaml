# Layout valkey-cli: a Job forms the cluster, and shardwarden places the pods for the shards that it will make,
# {0,4} {1,5} {2,3}. The Job must list the pods in the order of their ordinals.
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
        shardwarden.io/layout: valkey-cli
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
apiVersion: batch/v1
kind: Job
metadata:
  name: cache-create
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: create
          image: valkey/valkey:9.1.0
          env:
            - {name: NODES, value: "6"}
            - {name: REPLICAS, value: "1"}
          command:
            - sh
            - -c
            - |
              for i in $(seq 0 $((NODES - 1))); do
                until valkey-cli -h "cache-$i.cache" ping; do sleep 1; done
                set -- "$@" "cache-$i.cache:6379"
              done
              valkey-cli --cluster create "$@" --cluster-replicas "$REPLICAS" --cluster-yes
