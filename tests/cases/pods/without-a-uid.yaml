# Nor is this.
review: pod-create
request: {uid: null}
expect: {invalid: request.uid is missing}
