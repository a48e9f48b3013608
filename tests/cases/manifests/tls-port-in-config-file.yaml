# TLS goes to the tls-port, though the plain one has the usual name.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: true
  reports: {clusters: [{access: [{port: 6380, tls: true, tlsSecret: certs}]}]}
---
apiVersion: v1
kind: Secret
metadata: {name: certs}
stringData:   # not real keys: discovery looks only at these markers
  ca.crt: "-----BEGIN CERTIFICATE-----"
  tls.crt: "-----BEGIN CERTIFICATE-----"
  tls.key: "-----BEGIN PRIVATE KEY-----"
---
apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
data:
  server.conf: |
    cluster-enabled yes
    appendonly yes
    dir /data
    protected-mode no
    port 6379
    tls-port 6380
    tls-cert-file /certs/tls.crt
    tls-key-file /certs/tls.key
    tls-ca-cert-file /certs/ca.crt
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
          command: [valkey-server, /conf/server.conf]
          volumeMounts: [{name: data, mountPath: /data}, {name: conf, mountPath: /conf}, {name: certs, mountPath: /certs}]
          ports: [{name: valkey, containerPort: 6379}, {name: tls, containerPort: 6380}]
      volumes:
        - {name: conf, configMap: {name: conf}}
        - {name: certs, secret: {secretName: certs}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
