"""`manage: paused` changes nothing, and keeps the guards."""

import pytest
from replicated import QUICK_SYNC

from harness import CommandError, Writer, eventually, lab, run, variation, wait_until

CHANGING = ("cluster|", "replicaof", "config|set", "client|pause", "client|kill", "migrate")
READING = ("cluster|nodes", "cluster|info", "cluster|slots", "cluster|getslotmigrations", "cluster|myid")


def commands_that_change(cluster):
    """How often each server has been sent one."""
    return {
        (name, command): stats.partition(",")[0]
        for name in cluster.pods()
        for field, stats in cluster.info(name, "commandstats").items()
        if (command := field.removeprefix("cmdstat_")).startswith(CHANGING) and command not in READING
    }


def pause(cluster):
    cluster.annotate(manage="paused")
    cluster.wait_warning("Paused", "paused since")


def wait_held(cluster, pod, words):
    def is_held():
        assert words in cluster.namespace.try_evict(pod)

    eventually(is_held)


@pytest.mark.cures("Paused")
@pytest.mark.parametrize("shards", [1, variation(3)])
def test_a_rollback_to_fewer_shards_waits_for_the_end_of_a_pause(namespace, runbook, binary, shards):
    cluster = namespace.install(shards=shards, extraConfig=QUICK_SYNC)
    cluster.wait_healthy()
    namespace.upgrade("cache", shards=shards + 1)
    cluster.shards += 1
    shard = cluster.wait_even().shard_of("cache-0")
    cluster.write_keys()
    pods = cluster.uids()
    section = runbook("Pause in an incident", namespace)
    with Writer(cluster) as writer:
        section.run()
        cluster.wait_warning("Paused", "paused since")
        assert "Healthy,Paused" in run(binary, "status", "-n", namespace.name)
        cluster.call("cache-0", "CONFIG", "SET", "cluster-allow-replica-migration", "yes")
        sent = commands_that_change(cluster)

        namespace.helm("rollback", "cache")
        wait_until(lambda: "paused" in "".join(cluster.notes("Held")), "the scale-in is held")
        for member in shard.members:
            wait_held(cluster, member.name, "paused")
        with pytest.raises(CommandError, match="denied the request"):
            namespace.kubectl("scale", "statefulset/cache", f"--replicas={2 * shards + 1}")
        writer.wait_progress()
        assert cluster.uids() == pods and commands_that_change(cluster) == sent
        for member in shard.members:
            namespace.kubectl("annotate", "pod", member.name, "shardwarden.io/leave-")

        cluster.shards = shards
        section.run()
        cluster.wait_healthy()
    cluster.assert_no_key_lost()
    assert cluster.notes("Paused") == []
    assert [change["to"] for change in cluster.changes("manage")] == ["paused", "full"]
    assert [change["to"].split()[0] for change in cluster.changes("shape")] == [str(shards + 1), str(shards)]


@pytest.mark.variation
def test_a_move_of_slots_stops_for_a_pause_and_is_finished_after_it(namespace):
    cluster = namespace.install(shards=1, extraConfig=QUICK_SYNC)
    cluster.wait_healthy()
    cluster.write_keys(20_000, size=2000)
    cluster.scale(2)
    wait_until(lambda: 0 < cluster.status()["slotsToMove"] < 8192, "slots have begun to move", interval=0.02)
    pause(cluster)
    wait_until(lambda: not cluster.record().get("operations"), "the step under way has ended")
    left = cluster.status()["slotsToMove"]
    cluster.wait_observed("cache-0")
    assert cluster.status()["slotsToMove"] == left > 0
    cluster.annotate(manage=None)
    cluster.wait_even()
    cluster.assert_no_key_lost()


@pytest.mark.variation
def test_a_paused_primary_is_replaced_only_by_a_person_or_after_the_pause(namespace, runbook):
    cluster = namespace.install_replication(extraConfig=QUICK_SYNC, annotations={"shardwarden.io/failover-after": "1s"})
    roles = cluster.wait_led_by(cluster.home)
    cluster.write_keys()
    section = runbook("Pause in an incident", namespace)
    section.run()
    cluster.wait_warning("Paused")
    wait_held(cluster, "cache-1", "paused")
    namespace.kubectl("annotate", "pod", "cache-1", "shardwarden.io/leave-")

    cluster.call("cache-1", "REPLICAOF", "NO", "ONE")
    for name in ("cache-2", "cache-0"):
        cluster.call(name, "REPLICAOF", roles["cache-1"].ip, 6379)
    cluster.wait_led_by("cache-1")

    with lab.partitioned(roles["cache-1"].ip):
        cluster.wait_warning("ShardDown", "manage: paused")
        assert cluster.status()["phase"] == "Down" and cluster.promotions("cache-0", "cache-2") == 0
        resuming = section.start()
        wait_until(lambda: cluster.behind("rw") in (["cache-0"], ["cache-2"]), "a replica is promoted")
    resuming.result()
    cluster.wait_led_by(cluster.home)
    cluster.assert_no_key_lost()
    assert [change["cause"] for change in cluster.changes("primary")][:2] == ["manual", "failover"]


@pytest.mark.variation
def test_keys_that_are_lost_during_a_pause_are_reported(namespace):
    cluster = namespace.install_replication(replicas=1, extraConfig=QUICK_SYNC)
    cluster.wait_led_by(cluster.home)
    cluster.write_keys()
    cluster.wait_observed(cluster.home)
    pause(cluster)
    cluster.kill(cluster.home)
    cluster.wait_warning("DataLost", "about 1000 keys")
    assert len(cluster.missing_keys()) == 1000 and len(cluster.changes("loss")) == 1


@pytest.mark.variation
def test_a_pause_holds_a_primary_that_has_no_replica(namespace):
    cluster = namespace.install(shards=1, replicas=0)
    cluster.wait_healthy()
    cluster.write_keys(10)
    pause(cluster)
    wait_held(cluster, "cache-0", "paused")
    cluster.assert_no_key_lost()

    cluster.annotate(manage=None)
    cluster.evict("cache-0")
