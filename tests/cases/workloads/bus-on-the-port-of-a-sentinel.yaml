# A server on 16379 has its bus on 26379.
review: statefulset-create
object:
  spec:
    template:
      spec:
        containers:
          - {name: server, image: 'lab.test/valkey:9', ports: [{containerPort: 16379}, {containerPort: 26379}]}
expect: {allowed: true}
