# A replica cannot run beside it.
review: statefulset-create
both:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/mode: replication, shardwarden.io/replicas-per-shard: null}
others:
  - metadata: {name: cache-primary}
    spec: {replicas: 1}
object:
  metadata: {name: cache-replicas}
  spec:
    replicas: 2
    template:
      spec:
        affinity:
          podAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              - labelSelector:
                  matchLabels: {statefulset.kubernetes.io/pod-name: cache-primary-0}
                topologyKey: kubernetes.io/hostname
expect:
  allowed: false
  refusals: [forced-together]
