# The example chart passes without a word.
review: statefulset-create
expect: {allowed: true}
