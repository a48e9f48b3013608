# Not a review that can be answered.
review: pod-create
request: {object: null}
expect: {invalid: request.object must be an object}
