# It is kept, and not duplicated.
review: pod-create
object:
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
  gets:
    spec:
      topologySpreadConstraints:
        - maxSkew: 2
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {app.kubernetes.io/instance: cache}
