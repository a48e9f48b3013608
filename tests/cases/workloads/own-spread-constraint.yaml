# A second constraint of the same kind would be invalid.
review: statefulset-create
object:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/zone-spread: required}
      spec:
        topologySpreadConstraints:
          - maxSkew: 2
            topologyKey: topology.kubernetes.io/zone
            whenUnsatisfiable: DoNotSchedule
            labelSelector:
              matchLabels: {app.kubernetes.io/instance: cache}
expect:
  allowed: true
  warnings: [own-spread]
