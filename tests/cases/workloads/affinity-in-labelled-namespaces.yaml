# Its own may be among them.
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
                  matchLabels: {team: web}
expect:
  allowed: true
  warnings: [forced-together]
