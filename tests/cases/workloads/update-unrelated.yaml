# An update that changes nothing of ours.
review: statefulset-update
expect: {allowed: true}
