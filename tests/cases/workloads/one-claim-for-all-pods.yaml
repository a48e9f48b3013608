# A claim in the template is the same for every ordinal.
review: statefulset-create
both:
  spec:
    volumeClaimTemplates: null
    template:
      spec:
        volumes:
          - {name: data, persistentVolumeClaim: {claimName: cache}}
          - {name: config, configMap: {name: cache}}
expect:
  allowed: true
  warnings: [shared-storage]
  says: ['volumes[0]: pods would share claim cache,']
