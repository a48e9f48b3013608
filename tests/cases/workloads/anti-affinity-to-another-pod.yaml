# The name is no member's.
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
                  matchLabels: {statefulset.kubernetes.io/pod-name: postgres-0}
expect:
  allowed: true
