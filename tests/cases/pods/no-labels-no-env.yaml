# Every missing parent is made.
review: pod-create
object:
  metadata: {labels: null}
  spec:
    containers:
      - {name: a}
      - name: b
        env: []
    initContainers:
      - {name: c}
expect:
  allowed: true
  position: [1, 1]
  gets:
    spec:
      containers:
        - env:
            - name: INSTANCE_AVAILABILITY_ZONE
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: 'metadata.annotations[''shardwarden.io/zone'']'}
        - env:
            - name: INSTANCE_AVAILABILITY_ZONE
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: 'metadata.annotations[''shardwarden.io/zone'']'}
      initContainers:
        - env:
            - name: INSTANCE_AVAILABILITY_ZONE
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: 'metadata.annotations[''shardwarden.io/zone'']'}
