# Layout by-name: one Deployment for each member, named <cluster>-<shard>-<node>.
# The first Deployment and its claim are written out, and the others repeat their parts through YAML anchors.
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
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: cache-0-0}
    spec: &claim
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 1Gi}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: cache-0-0}
    spec:
      strategy: {type: Recreate}
      selector:
        matchLabels: {app: cache, member: cache-0-0}
      template:
        metadata:
          labels: {app: cache, member: cache-0-0}
          annotations: &settings
            shardwarden.io/cluster: cache
            shardwarden.io/layout: by-name
            shardwarden.io/shards: "3"
            shardwarden.io/replicas-per-shard: "1"
        spec:
          containers: &containers
            - name: valkey
              image: valkey/valkey:9.1.0
              command: [valkey-server, --cluster-enabled, "yes", --appendonly, "yes", --protected-mode, "no"]
              args: [--dir, /data]
              ports:
                - {name: valkey, containerPort: 6379}
              volumeMounts:
                - {name: data, mountPath: /data}
          volumes:
            - {name: data, persistentVolumeClaim: {claimName: cache-0-0}}

  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: cache-0-1}
    spec: *claim
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: cache-0-1}
    spec:
      strategy: {type: Recreate}
      selector:
        matchLabels: {app: cache, member: cache-0-1}
      template:
        metadata:
          labels: {app: cache, member: cache-0-1}
          annotations: *settings
        spec:
          containers: *containers
          volumes:
            - {name: data, persistentVolumeClaim: {claimName: cache-0-1}}

  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: cache-1-0}
    spec: *claim
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: cache-1-0}
    spec:
      strategy: {type: Recreate}
      selector:
        matchLabels: {app: cache, member: cache-1-0}
      template:
        metadata:
          labels: {app: cache, member: cache-1-0}
          annotations: *settings
        spec:
          containers: *containers
          volumes:
            - {name: data, persistentVolumeClaim: {claimName: cache-1-0}}

  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: cache-1-1}
    spec: *claim
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: cache-1-1}
    spec:
      strategy: {type: Recreate}
      selector:
        matchLabels: {app: cache, member: cache-1-1}
      template:
        metadata:
          labels: {app: cache, member: cache-1-1}
          annotations: *settings
        spec:
          containers: *containers
          volumes:
            - {name: data, persistentVolumeClaim: {claimName: cache-1-1}}

  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: cache-2-0}
    spec: *claim
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: cache-2-0}
    spec:
      strategy: {type: Recreate}
      selector:
        matchLabels: {app: cache, member: cache-2-0}
      template:
        metadata:
          labels: {app: cache, member: cache-2-0}
          annotations: *settings
        spec:
          containers: *containers
          volumes:
            - {name: data, persistentVolumeClaim: {claimName: cache-2-0}}

  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: cache-2-1}
    spec: *claim
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: cache-2-1}
    spec:
      strategy: {type: Recreate}
      selector:
        matchLabels: {app: cache, member: cache-2-1}
      template:
        metadata:
          labels: {app: cache, member: cache-2-1}
          annotations: *settings
        spec:
          containers: *containers
          volumes:
            - {name: data, persistentVolumeClaim: {claimName: cache-2-1}}
