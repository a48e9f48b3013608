# No volume claim.
review: statefulset-create
object:
  spec:
    volumeClaimTemplates: null
    template:
      spec:
        volumes:
          - name: config
            emptyDir: {}
          - name: data
            emptyDir: {}
expect:
  allowed: true
  warnings: [no-persistence]
