"""Primaries crash, or their pods are deleted."""

import pytest

from harness import REDIS, VALKEY, Writer, eventually, in_parallel, lab, variation, wait_until
from harness.topology import Topology

# Valkey would take this long to notice a dead primary, so every failover under it is shardwarden's.
NO_OWN_FAILOVER = "cluster-node-timeout 300000"


def lose_primary(cluster, shard, fault):
    fault(shard.primary.name)
    promoted = cluster.wait_promoted(shard)
    topology = cluster.wait_healthy()
    returned = topology[shard.primary.name]
    # It may be a primary again, to spread the primaries, but only by a later failover.
    assert returned.is_linked or returned.node.epoch > promoted.node.epoch
    assert topology.shard_of(returned.name).names == shard.names
    cluster.assert_no_key_lost()
    return topology


def kill_primary_among(cluster, names):
    """Waits only for this shard to have a copy, whatever the others are doing. Returns the killed member."""

    def with_a_copy():
        # An old primary that returns claims its slots until it hears of its successor.
        shards = Topology([cluster.member(name) for name in names]).shards
        assert len(shards) == 1 and shards[0].replicas[0].is_linked
        return shards[0]

    shard = eventually(with_a_copy)
    cluster.kill(shard.primary.name)
    cluster.wait_promoted(shard)
    return shard.primary


@pytest.mark.parametrize(
    ("shards", "aof"), [(1, False), variation(1, True), (2, False), variation(2, True), variation(3, False), (3, True)]
)
def test_a_killed_or_deleted_primary_returns_as_a_replica(namespace, shards, aof):
    cluster = namespace.install(shards=shards, persistence=aof, extraConfig=NO_OWN_FAILOVER)
    topology = cluster.wait_healthy()
    cluster.write_keys()
    topology = lose_primary(cluster, topology.shards[0], cluster.delete_pod)
    lose_primary(cluster, topology.shards[-1], cluster.kill)


def test_the_same_on_redis(namespace):
    cluster = namespace.install(image=REDIS, password="s3cret")
    topology = cluster.wait_healthy()
    cluster.write_keys()
    topology = lose_primary(cluster, topology.shards[0], cluster.delete_pod)
    lose_primary(cluster, topology.shards[-1], cluster.kill)


def test_node_index_0_says_nothing_about_the_role(namespace):
    cluster = namespace.install(shards=1, replicas=2)
    before = cluster.wait_healthy()
    cluster.write_keys()
    cluster.delete_pod("cache-0")
    after = cluster.wait_healthy()

    assert after["cache-0"].labels["valkey.io/node-index"] == "0"
    assert after["cache-0"].is_linked
    assert not any(node.id == before["cache-0"].id for member in after.members for node in member.view)
    cluster.assert_no_key_lost()


def test_twenty_kills_in_a_row_without_persistence(namespace):
    cluster = namespace.install(extraConfig=NO_OWN_FAILOVER)
    shards = cluster.wait_healthy().shards
    cluster.write_keys()
    with Writer(cluster, replicated=True):
        for kill in range(20):
            kill_primary_among(cluster, shards[kill % 3].names)
    cluster.wait_healthy()
    cluster.assert_no_key_lost()


@pytest.mark.parametrize("image", [VALKEY, variation(REDIS)], ids=["valkey", "redis"])
def test_most_primaries_die_at_once_with_proof(namespace, image):
    cluster = namespace.install(image=image)
    lost = cluster.wait_healthy().shards[:2]
    cluster.write_keys()
    in_parallel(cluster.kill, [shard.primary.name for shard in lost])
    for shard in lost:
        cluster.wait_promoted(shard)
    cluster.wait_healthy()
    cluster.assert_no_key_lost()


def test_the_example_chart_is_safe_while_shardwarden_is_down(namespace, new_installation):
    warden = new_installation(namespace, replicas=1)
    voting = namespace.install("voting", extraConfig="cluster-node-timeout 5000", **warden.as_owner())
    lone = namespace.install("lone", shards=1, password="s3cret", **warden.as_owner())
    shards = {cluster: cluster.wait_healthy().shards[0] for cluster in (voting, lone)}
    with warden.stopped():
        for cluster, shard in shards.items():
            cluster.write_keys()
            cluster.kill(shard.primary.name)
        # Three shards elect a new primary by themselves. One shard cannot, and its empty primary stays down.
        voting.wait_promoted(shards[voting])
        eventually(voting.assert_whole)
        voting.assert_no_key_lost()
        assert "Waiting until a replica is promoted" in namespace.get("pods", f"{shards[lone].primary.name}/log")
        assert lone.call(shards[lone].replicas[0].name, "DBSIZE") == len(lone.written)
    lone.wait_healthy()
    lone.assert_no_key_lost()


def test_a_stuck_member_stalls_no_other_shard_or_cluster(namespace):
    other = namespace.install("other", shards=1)
    slow_loading = "enable-debug-command yes\nrdbcompression no\nloading-process-events-interval-bytes 1024"
    cluster = namespace.install_gated(extraConfig=f"{NO_OWN_FAILOVER}\n{slow_loading}")
    first, second, third = cluster.wait_healthy().shards
    [other_shard] = other.wait_healthy().shards
    cluster.write_keys(3000, size=1100)
    other.write_keys()
    pending, stuck = first.replicas[0], second.replicas[0]

    def fail_third_shard_over():
        killed = kill_primary_among(cluster, third.names)
        wait_until(lambda: any(cluster.member(name).is_linked for name in third.names), f"{killed.name} is back")

    cluster.delete_pod(pending.name)
    with lab.frozen(stuck.pod):
        other.kill(other_shard.primary.name)
        fail_third_shard_over()
        other.wait_promoted(other_shard)

    cluster.call(stuck.name, "CONFIG", "SET", "key-load-delay", 200_000)
    with cluster.connect(stuck.ip) as connection:
        connection.socket.sendall(b"DEBUG RELOAD\r\n")
        wait_until(lambda: "loading:1" in cluster.call(stuck.name, "INFO", "persistence"), "it is loading")
        fail_third_shard_over()
        assert "loading:1" in cluster.call(stuck.name, "INFO", "persistence")
        cluster.call(stuck.name, "CONFIG", "SET", "key-load-delay", 0)

    cluster.ungate(pending.name)
    for each in (cluster, other):
        each.wait_healthy()
        each.assert_no_key_lost()
