# Kubernetes never sees this password.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: true
  warnings: [hidden-password]
  says: [comes from a file of volume store]
  reports: {clusters: [{access: [{password: unreadable}]}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cache}
spec:
  replicas: 6
  serviceName: cache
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
          command: [sh, -c, 'exec valkey-server --cluster-enabled yes --appendonly yes --dir /data --requirepass "$(cat /store/word)"']
          volumeMounts: [{name: data, mountPath: /data}, {name: store, mountPath: /store}]
      volumes:
        - name: store
          csi: {driver: secrets-store.csi.k8s.io, readOnly: true, volumeAttributes: {secretProviderClass: cache}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
