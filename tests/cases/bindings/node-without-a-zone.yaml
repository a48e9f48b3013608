# An empty zone ends wait-for-zone.
review: binding
pod: {}
nodeLabels: {}
expect:
  allowed: true
  gets:
    metadata:
      annotations: {shardwarden.io/zone: ''}
