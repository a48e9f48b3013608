# The default strategy surges.
review: deployment-create
object:
  spec: {strategy: null}
expect:
  allowed: false
  refusals: [deployment-surge]
  says: [Recreate]
