# A whole shard may go under full.
review: statefulset-update
old:
  spec: {replicas: 8}
record:
  shards:
    - [cache-0, cache-1]
    - [cache-2, cache-3]
    - [cache-4, cache-5]
    - [cache-6, cache-7]
expect: {allowed: true}
