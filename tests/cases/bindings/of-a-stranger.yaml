# A pod that did not opt in.
review: binding
nodeLabels: {topology.kubernetes.io/zone: zone-a}
expect:
  allowed: true
  patch: []
