# The pods of Jobs are left alone, so there is nothing to warn of.
apiVersion: test/v1
kind: Expectation
expect:
  allowed: true
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  template:
    metadata:
      annotations: {shardwarden.io/cluster: cache}
    spec:
      containers: [{name: migrate, image: example.com/migrate:1}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  jobTemplate:
    spec:
      template:
        metadata:
          annotations: {shardwarden.io/cluster: cache}
