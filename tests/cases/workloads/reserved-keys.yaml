# Keys that shardwarden writes make no sense in a template.
review: statefulset-create
object:
  spec:
    template:
      metadata:
        labels: {shardwarden.io/role: primary}
        annotations: {shardwarden.io/zone: a, shardwarden.io/leave: x, shardwarden.io/released: x}
expect:
  allowed: false
  refusals: [reserved-key, reserved-key, reserved-key, reserved-key]
