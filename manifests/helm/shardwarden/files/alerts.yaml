groups:
  - name: shardwarden
    rules:
      - alert: ShardwardenNoLeader
        expr: max by (namespace, service) (shardwarden_leader) == 0 or absent(shardwarden_leader)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No reconciler is active, so nothing heals, rollouts wait, and no primary in mode replication fails over.
      - alert: ShardwardenCertificateExpiring
        expr: min by (namespace, certificate) (shardwarden_certificate_expiry_timestamp_seconds) - time() < 3 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.certificate }} certificate expires within three days, and was not renewed.
      - alert: ValkeyClusterUnhealthy
        expr: max by (namespace, cluster) (shardwarden_cluster_healthy) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.cluster }} is not healthy; `shardwarden status` says why."
      - alert: ValkeyClusterCannotLoseNode
        expr: max by (namespace, cluster) (shardwarden_cluster_survives_node_loss) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.cluster }} would not survive the loss of one of its nodes."
      - alert: ValkeyClusterCannotLoseZone
        expr: max by (namespace, cluster) (shardwarden_cluster_survives_zone_loss) == 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.cluster }} would not survive the loss of one of its zones."
      - alert: ValkeyClusterHoldStuck
        expr: max by (namespace, cluster) (shardwarden_cluster_holds) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.cluster }} has held a drain, rollout or scale-in for 30 minutes."
