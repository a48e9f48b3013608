"""`mode: replication`: planned operations lose no acknowledged write, and clients on their defaults see no error."""

from contextlib import contextmanager

import pytest
from replicated import NO_FAILBACK, QUICK_SYNC, hand_to

from harness import GRACE, REDIS, kubectl, lab, variation, wait_until

DEFAULT_GRACE = {GRACE: None}


@contextmanager
def undisturbed(cluster):
    """READONLY from a demoted primary would be a failed write, as neither library tries that one again."""
    with cluster.in_use("ioredis", "redis-py") as applications:
        yield
        for application in applications:
            application.assert_no_write_failed()
    cluster.assert_no_key_lost()
    assert cluster.namespace.events("DataLost") == []


@pytest.mark.parametrize(
    "values",
    [{}, variation({"persistence": True, "readinessProbe": "ping"}), variation({"image": REDIS, "password": "secret"})],
    ids=["in memory", "on disk", "Redis 7.0"],
)
def test_a_deleted_pod_and_a_rollout(namespace, values):
    cluster = namespace.install_replication(annotations=DEFAULT_GRACE, extraConfig=QUICK_SYNC, **values)
    cluster.wait_led_by(cluster.home)
    cluster.write_keys()
    with undisturbed(cluster):
        cluster.delete_pod(cluster.home)
        cluster.wait_led_by(cluster.home)
        assert namespace.events("HandOver") and namespace.events("Failback")

        old = cluster.uids()
        namespace.kubectl("rollout", "restart", "statefulset/cache")
        cluster.wait_replaced(old)
        cluster.wait_led_by(cluster.home)


@pytest.mark.parametrize("persistence", [False, variation(True)], ids=["in memory", "on disk"])
def test_a_scale_up_and_a_scale_down_that_takes_the_primary(namespace, persistence):
    cluster = namespace.install_replication(
        replicas=1, persistence=persistence, annotations=DEFAULT_GRACE | NO_FAILBACK, extraConfig=QUICK_SYNC
    )
    cluster.wait_led_by(cluster.home)
    cluster.write_keys()
    with undisturbed(cluster):
        cluster.scale(3)
        hand_to(cluster, "cache-2")
        cluster.scale(2)
        cluster.wait_healthy()


@pytest.mark.disruptive
@pytest.mark.parametrize(
    "values", [{"replicas": 1}, variation({"persistence": True})], ids=["two in memory", "three on disk"]
)
def test_the_node_of_the_primary_is_drained(namespace, shardwarden, runbook, values):
    cluster = namespace.install_replication(annotations=DEFAULT_GRACE, extraConfig=QUICK_SYNC, **values)
    node = cluster.wait_led_by(cluster.home).primary.host
    cluster.write_keys()
    section = runbook("Upgrade the nodes", namespace, {"node1": node})
    with undisturbed(cluster):
        try:
            section.run("kubectl drain")
            assert cluster.behind("rw") != []
            section.run_rest()
        finally:
            kubectl("uncordon", node)
        cluster.wait_led_by(cluster.home)
    shardwarden.wait_ready()


@pytest.mark.variation
def test_a_handover_to_a_lagging_replica_loses_nothing(namespace):
    cluster = namespace.install_replication(replicas=1, annotations=NO_FAILBACK, extraConfig=QUICK_SYNC)
    roles = cluster.wait_led_by(cluster.home)
    [replica] = roles.replicas
    uid = cluster.uids()[cluster.home]
    with undisturbed(cluster):
        with lab.narrowed(roles.primary.pod, [replica.pod]):
            cluster.write_keys(4000, size=10_000, without=[replica.name])
            assert namespace.try_evict(cluster.home)
            assert cluster.member(replica.pod).offset < cluster.member(roles.primary.pod).offset - 10**6
            wait_until(lambda: namespace.try_evict(cluster.home) is None, "the primary may go")
        wait_until(lambda: uid not in cluster.uids().values(), "the old primary is gone")
        cluster.wait_led_by(replica.name)


@pytest.mark.variation
def test_without_failback_the_role_stays_where_it_went(namespace):
    cluster = namespace.install_replication(replicas=1, annotations=NO_FAILBACK, extraConfig=QUICK_SYNC)
    cluster.wait_led_by(cluster.home)
    with cluster.in_use("ioredis") as [application]:
        cluster.evict(cluster.home)
        cluster.wait_led_by("cache-1")
        term = cluster.term()
        application.wait_writes(200)
        assert (cluster.term(), namespace.events("Failback")) == (term, [])

        cluster.annotate(failback="true")
        cluster.wait_led_by(cluster.home)
        application.assert_no_write_failed()
    cluster.assert_no_key_lost()
