rule_files: [../../manifests/helm/shardwarden/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: all is well, and only the leader reports on clusters
    interval: 1m
    input_series:
      - {series: 'shardwarden_leader{pod="a"}', values: 1x60}
      - {series: 'shardwarden_leader{pod="b"}', values: 0x60}
      - {series: 'shardwarden_certificate_expiry_timestamp_seconds{certificate="serving"}', values: 2592000x60}
      - {series: 'shardwarden_cluster_healthy{namespace="shop",cluster="cache"}', values: 1x20 0x5 1x35}
      - {series: 'shardwarden_cluster_holds{namespace="shop",cluster="cache"}', values: 0x20 1x5 0x35}
      - {series: 'shardwarden_cluster_survives_node_loss{namespace="shop",cluster="cache"}', values: 1x60}
      - {series: 'shardwarden_cluster_survives_zone_loss{namespace="shop",cluster="cache"}', values: 1x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 60m, exp_samples: []}

  - name: nothing is scraped
    interval: 1m
    input_series: []
    alert_rule_test:
      - eval_time: 5m
        alertname: ShardwardenNoLeader
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No reconciler is active, so nothing heals, rollouts wait, and no primary in mode replication fails over."}

  - name: everything is wrong
    interval: 1m
    input_series:
      - {series: 'shardwarden_leader{pod="a"}', values: 0x60}
      - {series: 'shardwarden_certificate_expiry_timestamp_seconds{certificate="serving"}', values: 86400x60}
      - {series: 'shardwarden_cluster_healthy{namespace="shop",cluster="cache"}', values: 0x60}
      - {series: 'shardwarden_cluster_holds{namespace="shop",cluster="cache"}', values: 1x60}
      - {series: 'shardwarden_cluster_survives_node_loss{namespace="shop",cluster="cache"}', values: 0x60}
      - {series: 'shardwarden_cluster_survives_zone_loss{namespace="shop",cluster="cache"}', values: 0x60}
    alert_rule_test:
      - eval_time: 5m
        alertname: ShardwardenNoLeader
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No reconciler is active, so nothing heals, rollouts wait, and no primary in mode replication fails over."}
      - eval_time: 15m
        alertname: ShardwardenCertificateExpiring
        exp_alerts:
          - exp_labels: {severity: warning, certificate: serving}
            exp_annotations: {summary: "The serving certificate expires within three days, and was not renewed."}
      - eval_time: 15m
        alertname: ValkeyClusterUnhealthy
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, cluster: cache}
            exp_annotations: {summary: "shop/cache is not healthy; `shardwarden status` says why."}
      - eval_time: 35m
        alertname: ValkeyClusterCannotLoseNode
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, cluster: cache}
            exp_annotations: {summary: "shop/cache would not survive the loss of one of its nodes."}
      - eval_time: 35m
        alertname: ValkeyClusterCannotLoseZone
        exp_alerts:
          - exp_labels: {severity: info, namespace: shop, cluster: cache}
            exp_annotations: {summary: "shop/cache would not survive the loss of one of its zones."}
      - eval_time: 35m
        alertname: ValkeyClusterHoldStuck
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, cluster: cache}
            exp_annotations: {summary: "shop/cache has held a drain, rollout or scale-in for 30 minutes."}
