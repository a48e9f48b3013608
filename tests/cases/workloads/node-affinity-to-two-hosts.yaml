# Two nodes are enough for shards of two.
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
                      values: [node2]
expect: {allowed: true}
