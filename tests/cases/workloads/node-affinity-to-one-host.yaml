# A required node affinity lists too few nodes.
review: statefulset-create
object:
  spec:
    template:
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
                - matchExpressions:
                    - key: kubernetes.io/hostname
                      operator: In
                      values: [node1]
                - matchExpressions:
                    - key: kubernetes.io/hostname
                      operator: In
                      values: [node1]
expect:
  allowed: false
  refusals: [forced-together]
  says: [affinity.nodeAffinity]
