# Required affinity to its own pods, by node.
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
expect:
  allowed: false
  refusals: [forced-together]
  says: [podAffinity]
