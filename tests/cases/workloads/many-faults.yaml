# All findings come in one answer.
review: statefulset-create
object:
  spec:
    replicas: 5
    volumeClaimTemplates: null
    template:
      metadata:
        annotations: {shardwarden.io/manage: all, shardwarden.io/zonekeys: a}
      spec:
        nodeName: node1
        volumes:
          - name: config
            emptyDir: {}
          - name: data
            emptyDir: {}
expect:
  allowed: false
  refusals: [bad-value, unknown-key, forced-together, partial-shard]
  warnings: [no-persistence]
  says: ['4 faults:']
