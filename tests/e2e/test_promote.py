"""`shardwarden promote`, and handovers that a person makes in Valkey."""

import json
from datetime import datetime, timedelta, timezone

import pytest
from replicated import QUICK_SYNC

from harness import GRACE, REDIS, Writer, eventually, lab, run, variation, wait_until

REQUEST = "shardwarden.io/promote"


def promote(binary, cluster, pod, *flags, status=0):
    result = run(binary, "promote", pod, "-n", cluster.namespace.name, "-o", "json", *flags, check=False)
    assert result.returncode == status, result
    return json.loads(result.stdout)


def causes(cluster):
    return [(change["to"], change["cause"]) for change in cluster.changes("primary")]


def kept(cluster):
    return {tenure["member"] for tenure in cluster.record()["tenures"] if "keptUntilMs" in tenure}


def wait_led_by(cluster, *names):
    """A spread that is due keeps a cluster from being healthy, so one that is healthy has no more to come."""

    def leads():
        topology = cluster.assert_healthy()
        assert all(topology[name].is_primary for name in names), topology
        return topology

    return eventually(leads)


def wait_spread(cluster):
    def is_spread():
        topology = cluster.assert_healthy()
        assert len({primary.host for primary in topology.primaries}) == 3, topology
        return topology

    return eventually(is_spread)


def test_a_persons_choice_outlasts_the_spread_of_primaries(namespace, runbook, binary):
    cluster = namespace.install(extraConfig=QUICK_SYNC)
    first, second, _ = wait_spread(cluster).shards
    chosen = first.replicas[0].name
    cluster.write_keys()
    with Writer(cluster):
        plan = promote(binary, cluster, chosen, "--dry-run")
        assert (plan["outcome"], plan["previousPrimary"]) == ("planned", first.primary.name)
        assert [step["action"] for step in plan["steps"]] == ["hand-over", "keep"]
        assert REQUEST not in cluster.pod(chosen)["metadata"]["annotations"]

        section = runbook("Move a primary", namespace, {"cache-1": chosen})
        said = section.run()
        assert "would then be no majority" in said and f"{chosen} is the primary of shard" in said
        assert cluster.member(chosen).is_primary
        topology = wait_led_by(cluster, chosen)
        assert REQUEST not in cluster.pod(chosen)["metadata"]["annotations"]
        assert f"{chosen} stays primary until" in run(binary, "status", "cache", "-n", namespace.name)

        by_hand = topology.shard_of(second.primary.name).replicas[0].name
        cluster.call(by_hand, "CLUSTER", "FAILOVER")
        wait_led_by(cluster, chosen, by_hand)
        assert kept(cluster) == {chosen, by_hand}
        assert {(chosen, "promote"), (by_hand, "manual")} <= set(causes(cluster))

        section.run()
        assert promote(binary, cluster, by_hand, "--for=0s")["keptUntil"] is None
        wait_spread(cluster)
        assert kept(cluster) == set() and causes(cluster)[-1][1] == "spread"
    cluster.assert_no_key_lost()
    assert len(namespace.events("PrimaryChanged")) == len(causes(cluster))


@pytest.mark.parametrize("values", [{}, variation({"image": REDIS, "password": "secret"})], ids=["Valkey", "Redis 7.0"])
def test_a_persons_choice_outlasts_failback(namespace, runbook, binary, values):
    cluster = namespace.install_replication(annotations={GRACE: None}, extraConfig=QUICK_SYNC, **values)
    cluster.wait_led_by(cluster.home)
    cluster.write_keys()
    section = runbook("Move a primary", namespace)
    with cluster.in_use("ioredis", "redis-py") as applications:
        assert "cache-1 is the primary, and stays so until" in section.run()
        roles = cluster.wait_led_by("cache-1")
        for application in applications:
            application.assert_no_write_failed()

        cluster.call("cache-1", "FAILOVER", "TO", roles["cache-2"].ip, 6379)
        cluster.wait_led_by("cache-2")
        assert kept(cluster) == {"cache-2"}

        report = promote(binary, cluster, "cache-2", "--for=3s")
        until = datetime.fromisoformat(report["keptUntil"].replace("Z", "+00:00"))
        assert until < datetime.now(timezone.utc) + timedelta(minutes=1)
        cluster.wait_led_by(cluster.home)
    cluster.assert_no_key_lost()
    assert causes(cluster) == [("cache-1", "promote"), ("cache-2", "manual"), ("cache-0", "failback")]
    assert namespace.events("DataLost") == []


def install_pair(namespace, mode, **values):
    if mode == "cluster":
        cluster = namespace.install(shards=1, extraConfig=QUICK_SYNC, **values)
        [shard] = cluster.wait_healthy().shards
        return cluster, shard.primary, shard.replicas[0]
    cluster = namespace.install_replication(replicas=1, extraConfig=QUICK_SYNC, **values)
    roles = cluster.wait_led_by(cluster.home)
    return cluster, roles.primary, roles.replicas[0]


@pytest.mark.variation
@pytest.mark.parametrize("mode", ["cluster", "replication"])
def test_promote_refuses_what_is_not_safe_and_a_choice_ends_with_its_pod(namespace, binary, mode):
    cluster, primary, replica = install_pair(namespace, mode, annotations={"shardwarden.io/failover-after": "never"})
    cluster.write_keys()

    def refuses(words, pod=replica.name):
        def check():
            report = promote(binary, cluster, pod, "--dry-run", status=1)
            assert report["outcome"] == "refused" and words in report["message"], report

        eventually(check)
        assert promote(binary, cluster, pod, status=1)["outcome"] == "refused"

    refuses("there is no pod", "cache-9")
    with lab.frozen(replica.pod):
        refuses("it is silent")
    cluster.wait_healthy()
    with lab.frozen(primary.pod):
        refuses("its primary is not up")
    cluster.wait_healthy()
    cluster.annotate(manage="paused")
    refuses("manage: paused")
    cluster.annotate(manage=None)
    cluster.wait_no_note("Paused")
    cluster.wait_healthy()
    assert causes(cluster) == []

    promote(binary, cluster, f"pod/{replica.name}")
    wait_led_by(cluster, replica.name)
    cluster.evict(replica.name)
    wait_led_by(cluster, primary.name)
    assert kept(cluster) == set()
    assert causes(cluster) == [(replica.name, "promote"), (primary.name, "eviction")]
    cluster.assert_no_key_lost()


@pytest.mark.variation
@pytest.mark.parametrize("mode", ["cluster", "replication"])
def test_promote_waits_for_a_replica_that_lags(namespace, binary, mode):
    cluster, primary, replica = install_pair(namespace, mode)
    # The replica goes on answering, and applies nothing.
    cluster.call(replica.name, "CLIENT", "PAUSE", 600_000, "WRITE")
    cluster.written = {f"big:{n}": "x" * 10_000 for n in range(4000)}
    with cluster.connect(primary.ip, timeout=30) as connection:
        assert set(connection.pipeline([("SET", *pair) for pair in cluster.written.items()])) == {"OK"}

    report = promote(binary, cluster, replica.name, "--timeout=8s", status=1)
    assert report["outcome"] == "unfinished" and "is not in sync yet" in report["message"], report
    assert REQUEST not in cluster.pod(replica.name)["metadata"]["annotations"]
    wait_until(lambda: not cluster.notes("PromotionWaiting"), "the request is withdrawn")

    cluster.call(replica.name, "CLIENT", "UNPAUSE")
    assert promote(binary, cluster, replica.name)["outcome"] == "done"
    wait_led_by(cluster, replica.name)
    cluster.assert_no_key_lost()
