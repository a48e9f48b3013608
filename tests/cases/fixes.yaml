# How a user would read each fix that a message offers. README.md describes the keys.

# Words that several checks use
- says: 'set (spec\.replicas) to ([0-9]+)'
  set: {$1: $2}
- says: 'set it to ([a-z0-9]+)( or more)?'
  set: {$field: $1}
- says: 'remove it(: shardwarden keeps the members of each shard apart)?'
  set: {$field: null}
- says: 'undo the change(, and scale in once the cluster is up)?'
  do: undo
- says: create a new cluster and move the data
  do: start-afresh
- says: create a new cluster and move the data
  set: {spec.replicas: '6'}  # a refused change of mode is not judged further
  do: start-afresh
- says: create a new cluster and move the data
  set: {shardwarden.io/shards: '6'}  # nor is a refused pin
  do: start-afresh

# Settings
- says: it must be a number from [01] to [0-9]+
  set: {$field: '1'}
- says: it must be a number from [01] to [0-9]+
  set: {$field: '2'}
- says: it must be ([a-z]+)((, [a-z]+)* or [a-z]+)?
  set: {$field: $1}
- says: it must be .* or ([a-z]+)
  set: {$field: $1}
  leaves: [no-effect]  # of the other mode's settings
- says: remove it from the workload and its template
  set: {$field: null, 'metadata.annotations[shardwarden.io/replicas-per-shard]': null}
- says: a duration from .*, such as (.*)
  set: {$field: $1}
- says: (it must be a name of|use) up to [0-9]+ lower-case letters, .*
  set: {$field: cache}
- says: 'did you mean (.*)\?'
  set: {$field: null, $1: $value}
- says: keep only one of them
  set: {$field: null}
- says: move it to spec.template.metadata.annotations
  set: {$field: null, spec.template.$field: $value}
- says: add shardwarden.io/cluster to the pod template
  set: {shardwarden.io/cluster: cache}
- says: quote it
  set: {$field: $quoted}
- says: write a number of 0 or more, without quotes
  set: {$field: '6'}
- says: start each item with `- `
  set: {$field: $listed}
- says: 'write it as lines of `key: value`'
  set: {$field: {app: cache}}
- says: (no slots move until they agree|make them agree), as they will at the end of an upgrade
  set: {$field: $value}
- says: (no slots move until they agree|make them agree), as they will at the end of an upgrade
  do: undo
- says: set it on each of them
  set: {$field: '3'}

# Counts
- says: 'set (shardwarden.io/replicas-per-shard) to ([1-9])'
  set: {$1: $2}
- says: 'set (shardwarden.io/replicas-per-shard) to (0)'
  set: {$1: $2}
  leaves: [no-replicas]
- says: 'set (shardwarden.io/shards) to ([3-9]) first or with it'
  set: {$1: $2}
- says: 'set (shardwarden.io/shards) to ([12]) first or with it'
  set: {$1: $2}
  leaves: [few-shards]
- says: 'first lower (shardwarden.io/shards) to ([0-9]+)'
  first: {$1: $2}
- says: 'in the same update set (spec\.replicas) to ([0-9]+)(; to add shards after that, first delete the claims of the pods that went)?'
  set: {$1: $2}
- says: 'set (spec\.replicas) to ([0-9]+), and scale in once the cluster is up'
  set: {$1: $2}
- says: 'set (spec\.replicas) to (6) and (shardwarden.io/shards) to match, and scale in once the cluster is up'
  set: {$1: $2, $3: '3'}
- says: 'set (spec\.replicas) to (8) and (shardwarden.io/shards) to match, and scale in once the cluster is up'
  set: {$1: $2, $3: '4'}
- says: 'put (shardwarden.io/shards): "([0-9]+)" in the pod template'
  set: {'spec.template.metadata.annotations[$1]': $2}
- says: put (shardwarden.io/shards) in the pod template
  set: {'spec.template.metadata.annotations[$1]': '3'}
- says: to keep the shard from being drained, set (shardwarden.io/shards) to ([0-9]+)
  set: {$1: $2}
- says: to add one, raise (shardwarden.io/shards) with it
  set: {$1: '4'}
- says: number the shards from 0
  set: {metadata.name: cache-0-1}
- says: number the shards from 0
  set: {valkey.io/shard-index: '0'}
- says: use 3 shards or more
  set: {spec.replicas: '6'}
- says: use 3 shards or more
  set: {spec.replicas: '6', shardwarden.io/shards: '3'}
- says: set it to ([0-9]+) and (spec\.replicas) to ([0-9]+)
  set: {$field: $1, $2: $3}
- says: set it to (1), and add a member to each shard
  set: {$field: $1, spec.replicas: '2'}
- says: in the same update set (shardwarden.io/replicas-per-shard) to ([0-9]+)
  set: {$1: $2}
  leaves: [uneven-shard]  # until the upgrade has reached the other workloads
- says: lower it
  set: {$field: '6'}
- says: move them away first
  record: {empty: ['2', '3']}
- says: 'set (shardwarden.io/manage): (full)'
  set: {$1: $2}
- says: scale back to the same count to start them again
  do: undo
- says: without volumes what only they hold is lost, so to keep it leave them running
  do: undo
- says: if the rest is to run on, first see that none of these is the primary
  leaves: [stopped]  # admission cannot see that it was done
- says: add a workload with replicas
  add: {metadata: {name: cache-more}, spec: {replicas: 2}}
- says: set it to 1, and use one Deployment for each member
  set: {$field: '1'}

# Positions
- says: set (shardwarden.io/layout) to ([a-z-]+)
  set: {$1: $2}
- says: set (shardwarden.io/layout) to ([a-z-]+) and (shardwarden.io/shards) to ([0-9]+), in each workload of the cluster
  set: {$1: $2, $3: $4}
- says: set (shardwarden.io/layout) to (by-name) and (shardwarden.io/replicas-per-shard) to ([0-9]+)
  set: {$1: $2, $3: $4}
- says: set (shardwarden.io/layout) to ([a-z-]+) and (shardwarden.io/shards) to the number of shards, in each workload of the cluster
  set: {$1: $2, $3: '3'}
- says: set (shardwarden.io/shards) there to the number of primaries
  set: {'spec.template.metadata.annotations[$1]': '3'}
- says: pin the shard with (valkey.io/shard-index)
  set: {$1: '0'}
- says: 'if the names count from 1, pin each workload to the shard before its number, this one with (valkey.io/shard-index): "([0-9]+)"'
  set: {$1: $2}
  others: &one-below
    cache-1: {$1: '0'}
    cache-2: {$1: '1'}
    cache-3: {$1: '2'}
- says: 'if the names count from 1, .* with (valkey.io/shard-index): "([0-9]+)", and set (shardwarden.io/shards) to the number of shards'
  set: {$1: $2, $3: '3'}
  others: *one-below
- says: 'if the names count from 1, .* with (valkey.io/shard-index): "([0-9]+)" and (valkey.io/node-index): "([0-9]+)"'
  set: {$1: $2, $3: $4}
- says: rename it
  set: {$field: cache-1-0}
- says: rename it
  set: {$field: cache-masters}
- says: (give it )?a cluster name of its own
  set: {shardwarden.io/cluster: other}
  do: start-afresh
- says: give it a (valkey.io/shard-index) of its own
  set: {$1: '2'}
- says: a (valkey.io/node-index) past those of the other
  set: {$1: '2'}
- says: to move a replica, use CLUSTER REPLICATE, and the label follows|leave it as it is
  do: undo
- says: make the other mutating webhooks keep what shardwarden adds
  do: mutate

# Live clusters
- says: keep it at ([0-9]+)
  set: {$field: $1}
- says: keep it at ([0-9]+) and (spec\.replicas) at ([0-9]+)(, and lower it once the cluster is up)?
  set: {$field: $1, $2: $3}
- says: keep the layout that it had
  do: undo
- says: remove the shards that were added since the cluster was created, lower it, and add them again
  record:  # the second step, once the first is done
    shards:
      - [cache-leader-0, cache-follower-0, cache-follower-3]
      - [cache-leader-1, cache-follower-1, cache-follower-4]
      - [cache-leader-2, cache-follower-2, cache-follower-5]
  first: {shardwarden.io/shards: '3', spec.replicas: '6'}
  set: {spec.replicas: '3'}
- says: 'undo the change; to remove a shard that the cluster was created with, go down to (shardwarden.io/replicas-per-shard): (1) first, and back up afterwards'
  set: {shardwarden.io/shards: $stored, $1: $2, spec.replicas: '4'}
  leaves: [uneven-shard]
- says: this takes the cluster's record, which keeps its members in place. wait until .*
  record: {shards: [[cache-0, cache-1], [cache-2, cache-3], [cache-4, cache-5]]}
- says: keep the (name|old value)
  set: {$field: $stored}
- says: set (shardwarden.io/manage) to (full) or heal, so that shardwarden moves them
  set: {$1: $2}
- says: to adopt a running cluster, first annotate only the workload
  set: {$field: null, 'metadata.annotations[shardwarden.io/cluster]': $value}

# Placement
- says: 'on a single node set (shardwarden.io/node-spread): (preferred)'
  set: {$1: $2}
- says: choose another node
  set: {'spec.template.spec.nodeSelector[kubernetes.io/hostname]': node2}
- says: make it ScheduleAnyway
  set: {$field.whenUnsatisfiable: ScheduleAnyway}
- says: allow 2 zones or more
  set: {$field: null, spec.template.spec.affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
    {matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a, b]}]}]}}}}
- says: allow 3 zones or more
  set: {$field: null, spec.template.spec.affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
    {matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a, b, c]}]}]}}}}
- says: allow 4 zones or more
  set: {$field: null, spec.template.spec.affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
    {matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a, b, c, d]}]}]}}}}
- says: allow 3 nodes or more
  set: {$field: null, spec.template.spec.affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
    {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [a, b, c]}]}]}}}}

# Workloads
- says: 'set type: Recreate'
  set: {$field.type: Recreate}
- says: 'maxSurge: 0'
  set: {$field.rollingUpdate.maxSurge: 0}
- says: give each Deployment a label of its own, in its selector and its template
  set: {'$field.matchLabels[own]': mine, 'spec.template.metadata.labels[own]': mine}
- says: 'set (spec.podManagementPolicy): (Parallel)'
  set: {$1: $2}
- says: 'delete it with --cascade=orphan and create it again with (spec.podManagementPolicy): (Parallel)'
  set: {$1: $2}
  do: create-again
- says: 'add rollingUpdate: \{partition: 0\}'
  set: {$field.rollingUpdate: {partition: 0}}
- says: run the pods in a StatefulSet of apps/v1
  set: {apiVersion: apps/v1}
- says: run the pods in a StatefulSet of apps/v1
  set: {$field: [{apiVersion: apps/v1, kind: StatefulSet, name: cache, controller: true}]}
- says: remove (shardwarden.io/cluster)
  set: {$1: null}

# Servers
- says: probe with PING
  set: {$field: {exec: {command: [valkey-cli, ping]}}}
- says: probe the pod's own server alone, with the chart's ping_liveness_local.sh and ping_readiness_local.sh
  set: {$field: {exec: {command: [sh, -c, /health/ping_liveness_local.sh]}}}
- says: 'for one primary with replicas set (shardwarden.io/mode): (replication)'
  set: {$1: $2}
  leaves: [no-effect]  # of the settings for shards
- says: else add --cluster-enabled yes
  set: {'spec.template.spec.containers[0].args': [--cluster-enabled, 'yes']}
  leaves: [few-shards]  # which is not said of servers that may be meant to have none
- says: else replace its replication settings with --cluster-enabled yes
  set: {$field: null, 'spec.template.spec.containers[0].args': [--cluster-enabled, 'yes']}
- says: turn it off
  set: {$field: [--cluster-enabled, 'no']}
- says: for a Valkey Cluster remove (shardwarden.io/mode) and set (spec\.replicas) to ([0-9]+)
  set: {$1: null, $2: $3}
- says: 'for a Valkey Cluster remove (shardwarden.io/mode) and set (spec\.replicas) to ([0-9]+), with (spec.podManagementPolicy): (Parallel)'
  set: {$1: null, $2: $3, $4: $5}
- says: '(its Sentinel does the failovers, so )?for placement alone set (shardwarden.io/manage): (observe)'
  set: {$2: $3}
- says: for placement alone set it to (observe)
  set: {$field: $1}
- says: remove the Sentinel
  set: {$field: null}
- says: use Valkey
  set: {$field: 'valkey/valkey:7.2'}
- says: Redis 7.0 or later
  set: {$field: 'redis:7.0'}

# Storage
- says: add a persistent volume and turn appendonly on|use volumeClaimTemplates
  set: {spec.volumeClaimTemplates: [{metadata: {name: data}}]}
- says: once it is Healthy, delete it with --cascade=orphan and create it again with a persistent volume, and turn appendonly on
  set: {spec.volumeClaimTemplates: [{metadata: {name: data}}]}
  do: create-again
- says: once it is Healthy, delete it with --cascade=orphan and create it again with a persistent volume, and turn appendonly on
  set: {spec.volumeClaimTemplates: [{metadata: {name: data}}]}
  do: create-again
  record: {shards: [[cache-0], [cache-1], [cache-2]], replicasPerShard: 0}  # once its replicas have gone
- says: 'mount it with subPathExpr: (\$\(POD_NAME\)), and set that variable from metadata.name'
  set: {'spec.template.spec.containers[0].volumeMounts[0].subPathExpr': $1}
- says: mount it with a subPath of its own
  set: {'spec.template.spec.containers[0].volumeMounts[0].subPath': mine}
- says: give each workload a volume of its own
  set: {$field.persistentVolumeClaim.claimName: mine}

# Access, and other managers
- says: 'set (shardwarden.io/container) to one of: (.*)'
  set: {$1: $2}
  leaves: [no-access]  # of the case's other setting, now told of the container
- says: add it to the pod as a volume or an env var
  set: {spec.template.spec.volumes: [{name: login, secret: {secretName: login}}]}
- says: name a Secret that the pod uses
  set: {shardwarden.io/auth-secret: used/word, spec.template.spec.volumes: [{name: used, secret: {secretName: used}}]}
- says: 'give shardwarden a login of its own: .*, and set (shardwarden.io/auth-user) and (shardwarden.io/auth-secret)'
  set:
    $1: shardwarden
    $2: own/password
    $field.env: [{name: OWN, valueFrom: {secretKeyRef: {name: own, key: password}}}]
- says: (else )?set cluster-enabled yes
  set: {$field.args: [--cluster-enabled, 'yes']}
- says: set cluster-enabled no
  set: {$field.args: [--cluster-enabled, 'no']}
- says: remove that
  do: drop-last
- says: remove that
  set: {$field: null}
- says: 'set (shardwarden.io/layout): (valkey-cli) and (shardwarden.io/shards): "([0-9]+)"'
  set: {$1: $2, $3: $4}
- says: 'leave forming and slots to it with (shardwarden.io/manage): (heal)'
  set: {$1: $2}
