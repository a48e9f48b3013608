# A StatefulSet that exists cannot be renamed.
review: statefulset-update
live: true
object:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/layout: by-name}
expect:
  allowed: false
  refusals: [no-position]
  says: [keep the layout that it had]
