# The followers are applied before the leaders that they list.
review: statefulset-create
object:
  metadata: {name: cache-follower}
  spec:
    replicas: 3
    template:
      metadata:
        annotations: {shardwarden.io/layout: leader-follower, shardwarden.io/shards: '3'}
      spec:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              - topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {statefulset.kubernetes.io/pod-name: cache-leader-0}
expect:
  allowed: true
  warnings: [blanket-anti-affinity]
