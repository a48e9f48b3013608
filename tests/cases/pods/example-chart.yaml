# The whole patch for a pod of the example chart.
review: pod-create
expect:
  allowed: true
  position: [1, 1]
  patch:
    - {op: add, path: /metadata/labels/shardwarden.io~1cluster, value: cache}
    - {op: add, path: /metadata/labels/valkey.io~1shard-index, value: '1'}
    - {op: add, path: /metadata/labels/valkey.io~1node-index, value: '1'}
    - op: add
      path: /spec/affinity
      value: {}
    - op: add
      path: /spec/affinity/podAntiAffinity
      value: {}
    - op: add
      path: /spec/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution
      value: []
    - op: add
      path: /spec/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution/-
      value:
        labelSelector:
          matchLabels: {shardwarden.io/cluster: cache, valkey.io/shard-index: '1'}
        topologyKey: kubernetes.io/hostname
    - op: add
      path: /spec/affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution
      value: []
    - op: add
      path: /spec/affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution/-
      value:
        weight: 100
        podAffinityTerm:
          labelSelector:
            matchLabels: {shardwarden.io/cluster: cache, valkey.io/shard-index: '1'}
          topologyKey: topology.kubernetes.io/zone
    - op: add
      path: /spec/containers/0/env/0
      value:
        name: INSTANCE_AVAILABILITY_ZONE
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.annotations[''shardwarden.io/zone'']'}
