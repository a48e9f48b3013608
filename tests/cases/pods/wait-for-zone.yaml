# The waiter comes first, with the first container's CPU and memory.
review: pod-create
object:
  metadata:
    annotations: {shardwarden.io/wait-for-zone: 'true'}
  spec:
    containers:
      - name: a
        resources:
          requests: {cpu: '1', memory: 1Gi}
          limits: {memory: 2Gi, example.com/gpu: '1'}
    initContainers:
      - {name: configure}
    volumes: null
expect:
  allowed: true
  gets:
    spec:
      initContainers:
        - name: shardwarden-wait-for-zone
          image: example.com/shardwarden:1
          resources:
            requests: {cpu: '1', memory: 1Gi}
            limits: {memory: 2Gi, example.com/gpu: null}
          securityContext: {runAsNonRoot: true, runAsUser: null}
        - name: configure
          env:
            - name: INSTANCE_AVAILABILITY_ZONE
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: 'metadata.annotations[''shardwarden.io/zone'']'}
      volumes:
        - {name: shardwarden-wait-for-zone}
