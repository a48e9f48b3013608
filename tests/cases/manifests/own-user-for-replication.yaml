# The replicas' login is not taken for shardwarden's.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: true
  warnings: [no-persistence]
  reports: {clusters: [{access: [{user: default, passwordSource: env var REDISCLI_AUTH}]}]}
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
      annotations: {shardwarden.io/cluster: cache}
    spec:
      containers:
        - name: valkey
          image: valkey/valkey:9.1.0
          command: [valkey-server, --cluster-enabled, "yes", --appendonly, "yes", --dir, /data,
                    --requirepass, $(REDISCLI_AUTH), --primaryuser, repl, --primaryauth, example-only-other,
                    --user, repl, "on", ">example-only-other", +psync, +replconf, +ping]
          env: [{name: REDISCLI_AUTH, value: example-only}]
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, emptyDir: {}}]
