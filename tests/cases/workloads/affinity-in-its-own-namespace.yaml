# Naming it changes nothing.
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
                namespaces: [shop]
live: true  # it names its namespace
expect:
  allowed: false
  refusals: [forced-together]
