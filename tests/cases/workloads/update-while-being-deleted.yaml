# Finalizers can always be removed.
review: statefulset-update
live: true
object:
  metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}
  spec: {replicas: 7}
expect: {allowed: true}
