# A bad choice lists the good ones.
review: statefulset-create
object:
  spec:
    template:
      metadata:
        annotations: {shardwarden.io/zone-spread: 'yes'}
expect:
  allowed: false
  refusals: [bad-value]
  says: ['preferred, required or off']
