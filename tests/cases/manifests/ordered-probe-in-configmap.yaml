# The probe's script is in the input.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: false
  refusals: [ordered-readiness]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
data:
  ready.sh: |
    valkey-cli cluster info | grep -q cluster_state:ok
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
          command: [valkey-server, --cluster-enabled, "yes", --appendonly, "yes", --dir, /data, --protected-mode, "no"]
          volumeMounts: [{name: data, mountPath: /data}, {name: conf, mountPath: /conf}]
          readinessProbe: {exec: {command: [sh, /conf/ready.sh]}}
      volumes:
        - {name: conf, configMap: {name: conf}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
