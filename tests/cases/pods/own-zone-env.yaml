# The user's own variable wins.
review: pod-create
object:
  spec:
    containers:
      - name: a
        env:
          - {name: X}
          - {name: INSTANCE_AVAILABILITY_ZONE, value: here}
expect:
  allowed: true
  gets:
    spec:
      containers:
        - env:
            - {name: X}
            - {value: here}
