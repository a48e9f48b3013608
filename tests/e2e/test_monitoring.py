"""The metrics, and the chart's alerts and dashboard on a real Prometheus."""

import pytest
from prometheus import scraping
from replicated import QUICK_SYNC

from harness import eventually, lab, variation, wait_until


def install(namespace, mode, **values):
    """One primary with one replica, which keep their keys over a restart."""
    values = {"replicas": 1, "persistence": True, "extraConfig": QUICK_SYNC, **values}
    cluster = namespace.install(shards=1, **values) if mode == "cluster" else namespace.install_replication(**values)
    primary, replica = sorted(cluster.wait_healthy().members, key=lambda member: not member.is_primary)
    cluster.write_keys(100)
    return cluster, primary, replica


def gauge(installation, cluster, name, **labels):
    labels |= {"namespace": cluster.namespace.name, "cluster": cluster.name}
    return installation.metric(installation.leader() or {}, f"shardwarden_cluster_{name}", **labels)


@pytest.mark.parametrize("mode", ["replication", variation("cluster")])
def test_the_dashboard_and_the_alerts_tell_of_an_outage(namespace, shardwarden, runbook, tmp_path, mode):
    with scraping(shardwarden, tmp_path) as prometheus:
        cluster, primary, replica = install(namespace, mode)
        panels = prometheus.panels(cluster)

        def shown(title):
            [(_, value)] = prometheus.query(panels[title]) or [({}, None)]
            return value

        def wait_shown(**expected):
            def agrees():
                assert {key: shown(key.replace("_", " ")) for key in expected} == expected

            eventually(agrees)

        wait_shown(Phase=1, Down=0, Degraded=0, Shards_without_a_primary=0, Shards_without_a_synced_replica=0)
        assert namespace.name in prometheus.choices("namespace", cluster)
        assert prometheus.choices("cluster", cluster) == ["cache"]

        with lab.frozen(replica.pod):
            cluster.write_keys(100, prefix="unseen", size=1000, without=[replica.name])
            wait_until(lambda: namespace.try_evict(primary.name) and shown("Oldest hold"), "a hold has an age")
            wait_shown(Phase=5, Down=0, Degraded=1, Held_pods=1, Shards_without_a_synced_replica=1)
            assert shown("Replication lag") > 100_000 and shown("Replica silence") > 0
            assert prometheus.firing(cluster) == {}

            namespace.patch("pods", primary.name, {"metadata": {"annotations": {"shardwarden.io/leave": None}}})
            with lab.frozen(primary.pod):
                alert = eventually(lambda: prometheus.firing(cluster)["ValkeyClusterDown"])
                assert alert["annotations"]["runbook_url"] == "docs/runbook.md#valkeyclusterdown"
                wait_shown(Phase=6, Down=1, Degraded=0, Shards_without_a_primary=1)
                assert "cache: Down" in runbook("Alerts", namespace).run_rest()

        cluster.wait_healthy()
        assert prometheus.query(panels["Changes of primary"]) == []
        cluster.evict(primary.name)
        cluster.wait_healthy()
        cluster.assert_no_key_lost()

        cluster.annotate(manage="paused")
        wait_shown(Paused=1)
        assert 0 < shown("Time paused") < 600
        changes = wait_until(lambda: prometheus.query(panels["Changes of primary"]), "the handover shows")
        assert "eviction" in [labels["cause"] for labels, _ in changes]
        for title, query in panels.items():
            wait_until(lambda query=query: prometheus.query(query), f"the panel {title} shows something")
        rules = [rule for group in prometheus.get("rules")["groups"] for rule in group["rules"]]
        assert [rule for rule in rules if rule["health"] == "err"] == []

    namespace.helm("uninstall", "cache")
    wait_until(lambda: namespace.name not in shardwarden.metrics_text(shardwarden.leader()), "its series are gone")


@pytest.mark.variation
def test_a_hold_a_pause_and_the_failovers_outlast_a_change_of_leader(namespace, new_installation):
    warden = new_installation(namespace)
    cluster = eventually(lambda: namespace.install(shards=2, extraConfig=QUICK_SYNC, **warden.as_owner()))
    staying = [member.name for member in cluster.wait_healthy().members if member.name in ("cache-0", "cache-1")]
    cluster.write_keys(5000, size=1000)
    cluster.kill(next(primary.name for primary in cluster.topology().primaries if primary.name in staying))
    wait_until(lambda: gauge(warden, cluster, "failovers_total"), "the failover is counted")
    cluster.wait_healthy()
    cluster.configure("maxmemory", "1mb", staying)
    cluster.scale(1)
    wait_until(lambda: gauge(warden, cluster, "oldest_hold_seconds") >= 20, "the scale-in is held for a while")
    assert (gauge(warden, cluster, "slots_to_move"), gauge(warden, cluster, "phase", phase="Scaling")) == (8192, 1)

    cluster.annotate(manage="paused")
    paused = wait_until(lambda: gauge(warden, cluster, "paused_since_timestamp_seconds"), "it is paused")
    failovers = gauge(warden, cluster, "failovers_total")

    warden.kill_leader()
    assert wait_until(lambda: gauge(warden, cluster, "oldest_hold_seconds"), "the next leader reports") >= 20
    assert gauge(warden, cluster, "paused_since_timestamp_seconds") == paused
    assert gauge(warden, cluster, "failovers_total") == failovers

    eventually(lambda: cluster.annotate(manage=None))  # the API server may still call the pod that was killed
    cluster.configure("maxmemory", "0", staying)
    cluster.wait_healthy()
    wait_until(lambda: gauge(warden, cluster, "healthy"), "the metrics follow")
    assert gauge(warden, cluster, "slots_to_move") == gauge(warden, cluster, "oldest_hold_seconds") == 0
    assert gauge(warden, cluster, "paused") == 0
    cluster.assert_no_key_lost()
