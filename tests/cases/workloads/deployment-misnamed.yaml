# The name gives no position.
review: deployment-create
object:
  metadata: {name: cache-main}
expect:
  allowed: false
  refusals: [no-position]
  says: [<cluster>-<shard>-<node>]
