# It cannot be given volumeClaimTemplates as it is.
review: statefulset-update
both:
  spec:
    volumeClaimTemplates: null
    template:
      spec:
        volumes:
          - {name: data, emptyDir: {}}
          - {name: config, configMap: {name: cache}}
expect:
  allowed: true
  warnings: [no-persistence]
  says: [--cascade=orphan]
