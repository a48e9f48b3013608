# It needs a node for every pod.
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
expect:
  allowed: true
  warnings: [blanket-anti-affinity]
  says: [covers 6 pods]
