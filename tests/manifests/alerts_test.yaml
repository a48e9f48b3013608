rule_files: [../../manifests/helm/shardwarden/files/alerts.yaml]
evaluation_interval: 5s
tests:
  - name: short troubles and a long move raise nothing
    interval: 1m
    input_series:
      - &leader {series: 'shardwarden_leader{pod="a"}', values: 1x70}
      - {series: 'shardwarden_leader{pod="b"}', values: 0x60}
      - {series: 'shardwarden_certificate_expiry_timestamp_seconds{certificate="serving"}', values: 2592000x60}
      - {series: 'shardwarden_cluster_phase{cluster="cache",phase="Degraded"}', values: 0x20 1x3 0x35}
      - {series: 'shardwarden_cluster_healthy{cluster="cache"}', values: 1x20 0x3 1x35}
      - {series: 'shardwarden_cluster_shards_without_synced_replica{cluster="cache"}', values: 0x20 1x3 0x35}
      - {series: 'shardwarden_cluster_replication_lag_bytes{cluster="cache"}', values: 1000000x20 1e9x3 0x35}
      - {series: 'shardwarden_cluster_replication_lag_seconds{cluster="cache"}', values: 1x20 30x3 0x35}
      - {series: 'shardwarden_cluster_slots_to_move{cluster="cache"}', values: 0x15 4096-100x40 0x5}
      - {series: 'shardwarden_cluster_oldest_hold_seconds{cluster="cache"}', values: 0+60x25 0+60x25 0x10}
      - {series: 'shardwarden_cluster_survives_node_loss{cluster="cache"}', values: 1x60}
      - {series: 'shardwarden_cluster_survives_zone_loss{cluster="cache"}', values: 1x60}
      - {series: 'shardwarden_cluster_paused_since_timestamp_seconds{cluster="cache"}', values: 0x5 360x50 0x5}
      - {series: 'shardwarden_cluster_failovers_total{cluster="cache",cause="rollout"}', values: 0+1x60}
      - {series: 'shardwarden_cluster_failovers_total{cluster="cache",cause="failover",pod="a"}', values: 7x20 stale}
      - {series: 'shardwarden_cluster_failovers_total{cluster="cache",cause="failover",pod="b"}', values: _x22 7x38}
      - {series: 'shardwarden_cluster_healthy{cluster="no-replicas"}', values: 1x60}
      - {series: 'shardwarden_cluster_shards_without_synced_replica{cluster="no-replicas"}', values: 3x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 60m, exp_samples: []}

  - name: Down fires after 20 s, and goes on through a change of leader
    interval: 10s
    input_series:
      - *leader
      - {series: 'shardwarden_cluster_phase{namespace="shop",cluster="cache",phase="Down",pod="a"}', values: 0x5 1x5 stale}
      - {series: 'shardwarden_cluster_phase{namespace="shop",cluster="cache",phase="Down",pod="b"}', values: _x15 1x5 0x9}
      - {series: 'shardwarden_cluster_phase{cluster="failed-over",phase="Down"}', values: 0x5 1 1 0x20}
      - {series: 'shardwarden_cluster_phase{cluster="deleted",phase="Down"}', values: 0x5 1 stale}
    alert_rule_test:
      - {eval_time: 75s, alertname: ValkeyClusterDown}
      - eval_time: 80s
        alertname: ValkeyClusterDown
        exp_alerts: &down
          - exp_labels: {severity: critical, namespace: shop, cluster: cache}
            exp_annotations:
              summary: "shop/cache is down: some of its keys have no primary that serves."
              runbook_url: docs/runbook.md#valkeyclusterdown
      - {eval_time: 145s, alertname: ValkeyClusterDown, exp_alerts: *down}
      - {eval_time: 155s, alertname: ValkeyClusterDown, exp_alerts: *down}
      - {eval_time: 260s, alertname: ValkeyClusterDown}

  - name: a change of leader does not put off a slow alert
    interval: 30s
    input_series:
      - *leader
      - {series: 'shardwarden_cluster_healthy{cluster="cache",pod="a"}', values: 0x10 stale}
      - {series: 'shardwarden_cluster_healthy{cluster="cache",pod="b"}', values: _x13 0x20}
    promql_expr_test:
      - expr: &firing count by (alertname, severity, cluster) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="ValkeyClusterUnhealthy",severity="critical",cluster="cache"}', value: 1}

  - name: a failover that the next leader is the first to count
    interval: 30s
    input_series:
      - *leader
      - {series: 'shardwarden_cluster_failovers_total{cluster="cache",cause="election",pod="a"}', values: 0x10 stale}
      - {series: 'shardwarden_cluster_failovers_total{cluster="cache",cause="election",pod="b"}', values: _x13 1x50}
    promql_expr_test:
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="ValkeyClusterFailedOver",severity="info",cluster="cache"}', value: 1}
      - {expr: *firing, eval_time: 25m, exp_samples: []}

  - name: nothing is scraped
    interval: 1m
    input_series: []
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="ShardwardenNoLeader",severity="critical"}', value: 1}

  - name: each fault raises its own alert
    interval: 1m
    input_series:
      - {series: 'shardwarden_leader{pod="a"}', values: 0x70}
      - {series: 'shardwarden_certificate_expiry_timestamp_seconds{certificate="serving"}', values: 86400x70}
      - {series: 'shardwarden_cluster_phase{cluster="a",phase="Degraded"}', values: 1x70}
      - {series: 'shardwarden_cluster_phase{cluster="a",phase="Down"}', values: 0x70}
      - {series: 'shardwarden_cluster_healthy{cluster="b"}', values: 0x70}
      - {series: 'shardwarden_cluster_shards_without_synced_replica{cluster="b"}', values: 2x70}
      - {series: 'shardwarden_cluster_replication_lag_bytes{cluster="c"}', values: 1e8x70}
      - {series: 'shardwarden_cluster_replication_lag_seconds{cluster="d"}', values: 20x70}
      - {series: 'shardwarden_cluster_slots_to_move{cluster="e"}', values: 4096-100x9 3000x60}
      - {series: 'shardwarden_cluster_oldest_hold_seconds{cluster="f"}', values: 0+60x70}
      - {series: 'shardwarden_cluster_survives_node_loss{cluster="g"}', values: 0x70}
      - {series: 'shardwarden_cluster_survives_zone_loss{cluster="h"}', values: 0x70}
      - {series: 'shardwarden_cluster_paused_since_timestamp_seconds{cluster="i"}', values: 60x70}
      - {series: 'shardwarden_cluster_paused_since_timestamp_seconds{cluster="not-paused"}', values: 0x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="ShardwardenNoLeader",severity="critical"}', value: 1}
          - {labels: '{alertname="ShardwardenCertificateExpiring",severity="warning"}', value: 1}
          - {labels: '{alertname="ValkeyClusterDegraded",severity="warning",cluster="a"}', value: 1}
          - {labels: '{alertname="ValkeyClusterUnhealthy",severity="critical",cluster="b"}', value: 1}
          - {labels: '{alertname="ValkeyClusterNoSyncedReplica",severity="warning",cluster="b"}', value: 1}
          - {labels: '{alertname="ValkeyClusterReplicationLag",severity="warning",cluster="c"}', value: 1}
          - {labels: '{alertname="ValkeyClusterReplicationLag",severity="warning",cluster="d"}', value: 1}
          - {labels: '{alertname="ValkeyClusterMoveStalled",severity="warning",cluster="e"}', value: 1}
          - {labels: '{alertname="ValkeyClusterHoldStuck",severity="warning",cluster="f"}', value: 1}
          - {labels: '{alertname="ValkeyClusterCannotLoseNode",severity="warning",cluster="g"}', value: 1}
          - {labels: '{alertname="ValkeyClusterCannotLoseZone",severity="info",cluster="h"}', value: 1}
          - {labels: '{alertname="ValkeyClusterPaused",severity="warning",cluster="i"}', value: 1}
