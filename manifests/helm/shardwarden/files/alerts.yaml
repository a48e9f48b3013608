# Only the leader reports on clusters. last_over_time bridges a change of leader, which would start each `for` anew.
groups:
  - name: shardwarden-outages
    # With the scrape interval and `for`, this stays within a minute.
    interval: 5s
    rules:
      - alert: ValkeyClusterDown
        expr: max by (namespace, cluster) (shardwarden_cluster_phase{phase="Down"}) == 1
        # Longer than Valkey's own failover after a power cut, at its default node timeout.
        for: 20s
        # Here last_over_time would page for a cluster that was Down for the last second before its deletion.
        keep_firing_for: 45s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.cluster }} is down: some of its keys have no primary that serves."
          runbook_url: docs/runbook.md#valkeyclusterdown
  - name: shardwarden
    rules:
      - alert: ShardwardenNoLeader
        expr: max by (namespace, service) (shardwarden_leader) == 0 or absent(shardwarden_leader)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No reconciler is active, so nothing heals, rollouts wait, and no primary in mode replication fails over.
          runbook_url: docs/runbook.md#shardwardennoleader
      - alert: ShardwardenCertificateExpiring
        expr: min by (namespace, certificate) (shardwarden_certificate_expiry_timestamp_seconds) - time() < 3 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.certificate }} certificate expires within three days, and was not renewed.
          runbook_url: docs/runbook.md#shardwardencertificateexpiring
      - alert: ValkeyClusterDegraded
        expr: max by (namespace, cluster) (last_over_time(shardwarden_cluster_phase{phase="Degraded"}[2m])) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.cluster }} serves, but a member is missing or not in sync."
          runbook_url: docs/runbook.md#valkeyclusterdegraded
      - alert: ValkeyClusterUnhealthy
        expr: max by (namespace, cluster) (last_over_time(shardwarden_cluster_healthy[2m])) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.cluster }} is not healthy; `shardwarden status` says why."
          runbook_url: docs/runbook.md#valkeyclusterunhealthy
      - alert: ValkeyClusterNoSyncedReplica
        # A cluster that asks for no replicas is healthy without them.
        expr: >-
          max by (namespace, cluster) (last_over_time(shardwarden_cluster_shards_without_synced_replica[2m])) > 0
          and max by (namespace, cluster) (last_over_time(shardwarden_cluster_healthy[2m])) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.cluster }} has no replica in sync in {{ $value }} of its shards."
          runbook_url: docs/runbook.md#valkeyclusternosyncedreplica
      - alert: ValkeyClusterReplicationLag
        # Valkey's defaults for the soft limit of a replica's buffer, and for min-replicas-max-lag.
        expr: >-
          max by (namespace, cluster) (last_over_time(shardwarden_cluster_replication_lag_bytes[2m])) > 64 * 2^20
          or max by (namespace, cluster) (last_over_time(shardwarden_cluster_replication_lag_seconds[2m])) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A replica of {{ $labels.namespace }}/{{ $labels.cluster }} does not keep up with its primary."
          runbook_url: docs/runbook.md#valkeyclusterreplicationlag
      - alert: ValkeyClusterMoveStalled
        expr: >-
          (min by (namespace, cluster) (min_over_time(shardwarden_cluster_slots_to_move[5m])) > 0)
          == max by (namespace, cluster) (max_over_time(shardwarden_cluster_slots_to_move[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.cluster }} has had {{ $value }} slots left to move for 15 minutes."
          runbook_url: docs/runbook.md#valkeyclustermovestalled
      - alert: ValkeyClusterHoldStuck
        expr: max by (namespace, cluster) (last_over_time(shardwarden_cluster_oldest_hold_seconds[2m])) > 30 * 60
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.cluster }} has held a drain, rollout or scale-in for 30 minutes."
          runbook_url: docs/runbook.md#valkeyclusterholdstuck
      - alert: ValkeyClusterPaused
        expr: >-
          time() - (max by (namespace, cluster)
          (last_over_time(shardwarden_cluster_paused_since_timestamp_seconds[2m])) > 0) > 60 * 60
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.cluster }} has been paused for over an hour, so nothing heals it."
          runbook_url: docs/runbook.md#valkeyclusterpaused
      - alert: ValkeyClusterFailedOver
        # Joined over the pods first: a power cut may take the leader too, and the next one's series starts above 0.
        expr: >-
          increase(max by (namespace, cluster, cause)
          (shardwarden_cluster_failovers_total{cause=~"failover|takeover|election|save-failure"})[15m:30s]) > 0
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.cluster }} has replaced a primary that failed ({{ $labels.cause }})."
          runbook_url: docs/runbook.md#valkeyclusterfailedover
      - alert: ValkeyClusterCannotLoseNode
        expr: max by (namespace, cluster) (last_over_time(shardwarden_cluster_survives_node_loss[2m])) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.cluster }} would not survive the loss of one of its nodes."
          runbook_url: docs/runbook.md#valkeyclustercannotlosenode
      - alert: ValkeyClusterCannotLoseZone
        expr: max by (namespace, cluster) (last_over_time(shardwarden_cluster_survives_zone_loss[2m])) == 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.cluster }} would not survive the loss of one of its zones."
          runbook_url: docs/runbook.md#valkeyclustercannotlosezone
