# Some charts always name it.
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
                  matchLabels: {app.kubernetes.io/instance: cache}
                namespaces: [shop]
live: true  # it names its namespace
expect:
  allowed: true
  warnings: [blanket-anti-affinity]
