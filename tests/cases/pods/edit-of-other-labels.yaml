# Other labels are free.
review: pod-update
workload: {}
expect: {allowed: true}
