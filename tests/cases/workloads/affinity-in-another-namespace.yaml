# Pods with the same labels, but elsewhere.
review: statefulset-create
object:
  spec:
    template:
      spec:
        affinity:
          podAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              - topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app.kubernetes.io/instance: cache}
                namespaces: [web]
expect:
  allowed: true
