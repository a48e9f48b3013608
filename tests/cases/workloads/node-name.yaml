# nodeName puts every pod on one node.
review: statefulset-create
object:
  spec:
    template:
      spec: {nodeName: node1}
expect:
  allowed: false
  refusals: [forced-together]
  says: [spec.template.spec.nodeName]
