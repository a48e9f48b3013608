# Every namespace has its name as a label.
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
                namespaceSelector:
                  matchLabels: {kubernetes.io/metadata.name: web}
expect:
  allowed: true
