# A Deployment has no ordinals.
review: deployment-create
object:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/layout: null}
expect:
  allowed: false
  refusals: [no-position]
  says: [by-name]
