# An init container writes the password into the configuration.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: true
  reports: {clusters: [{access: [{password: found, passwordSource: key word of Secret login}]}]}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {word: example-only}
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
      initContainers:
        - name: render
          image: valkey/valkey:9.1.0
          command: [sh, -c, 'printf "cluster-enabled yes\nappendonly yes\ndir /data\nrequirepass $VALKEY_PASSWORD\n" >/data/server.conf']
          env: [{name: VALKEY_PASSWORD, valueFrom: {secretKeyRef: {name: login, key: word}}}]
          volumeMounts: [{name: data, mountPath: /data}]
      containers:
        - name: valkey
          image: valkey/valkey:9.1.0
          command: [valkey-server, /data/server.conf]
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
