# One template cannot give each pod its own list.
review: statefulset-create
object:
  spec:
    template:
      spec:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              - topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchExpressions:
                    - key: statefulset.kubernetes.io/pod-name
                      operator: In
                      values: [cache-0, cache-1]
expect:
  allowed: true
  warnings: [blanket-anti-affinity]
  says: [listed pods]
