# So does a selector on the host name.
review: statefulset-create
object:
  spec:
    template:
      spec:
        nodeSelector: {kubernetes.io/hostname: node1}
expect:
  allowed: false
  refusals: [forced-together]
