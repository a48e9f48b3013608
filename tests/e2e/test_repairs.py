"""Lost shards, wrong links, open slots and reused addresses."""

import re
from pathlib import Path

import pytest

from harness import REDIS, VALKEY, Connection, eventually, in_parallel, key_slot, lab, variation, wait_until
from harness.valkey import parse_nodes


def test_a_shard_that_comes_back_empty_serves_its_slots_again(namespace):
    cluster = namespace.install()
    lost = cluster.wait_healthy().shards[0]
    cluster.write_keys()
    in_parallel(lambda name: cluster.delete_pod(name, gracePeriodSeconds=1), lost.names)

    assert cluster.wait_healthy().shard_of(lost.primary.name).primary.node.slots == lost.primary.node.slots
    slots = lost.primary.node.slots
    assert set(cluster.missing_keys()) == {key for key in cluster.written if key_slot(key) in slots}
    assert namespace.wait_event("ReviveShard")["type"] == "Warning"


def test_a_shard_that_may_come_back_with_its_volumes_is_left_alone(namespace):
    cluster = namespace.install_gated(persistence=True, extraConfig="cluster-node-timeout 5000")
    lost, survivor, _ = cluster.wait_healthy().shards
    cluster.write_keys()
    in_parallel(cluster.delete_pod, lost.names)

    wait_until(lambda: cluster.status()["phase"] == "Down", "the status shows the loss")
    wait_until(lambda: cluster.member(survivor.primary.name).info["cluster_state"] == "fail", "Valkey notices it")
    old_ids = {member.id for member in lost.members}
    for member in cluster.topology(without=lost.names).members:
        assert {slot for node in member.view if node.id in old_ids for slot in node.slots} == lost.primary.node.slots

    cluster.ungate(*lost.names)
    assert {member.id for member in cluster.wait_healthy().shard_of(lost.primary.name).members} == old_ids
    cluster.assert_no_key_lost()


@pytest.mark.parametrize("image", [VALKEY, variation(REDIS)], ids=["valkey", "redis"])
def test_mistakes_made_by_hand_are_repaired(namespace, image):
    cluster = namespace.install(image=image, password="s3cret")
    first, second, _ = cluster.wait_healthy().shards
    cluster.write_keys()

    # A replica follows the wrong primary.
    cluster.call(first.replicas[0].name, "CLUSTER", "REPLICATE", second.primary.id)
    topology = cluster.wait_healthy()
    cluster.assert_placed(topology)
    cluster.assert_no_key_lost()

    # A replica cannot log in to its primary.
    replica = topology.shards[2].replicas[0]
    cluster.call(replica.name, "CONFIG", "SET", "masterauth", "")
    cluster.call(replica.name, "CLIENT", "KILL", "TYPE", "master")

    # A peer remembers a replica as a primary with a later epoch, as it may after a restart of every pod.
    topology = cluster.wait_healthy()
    viewer, ignored = topology.shards[0].replicas[0], topology.shards[1].replicas[0]
    with lab.frozen(viewer.pod):
        view = Path(f"/proc/{lab.container_pids(viewer.pod)[0]}/root/data/nodes.conf")
        text, count = re.subn(rf"({ignored.id} \S+) slave \w+ (\d+ \d+) \d+", r"\1 master - \2 99", view.read_text())
        assert count == 1
        view.write_text(text)
        lab.signal_container(viewer.pod)
    wait_until(lambda: cluster.member(viewer.name).info["run_id"] != viewer.info["run_id"], "it has restarted")
    source, target, _ = cluster.wait_healthy().primaries

    # A slot has some of its keys on either side.
    tag = next(f"{{{n}}}" for n in range(100) if key_slot(str(n)) in source.node.ranges[0])
    moved, *_ = cluster.write_keys(10, prefix=tag)
    cluster.annotate(manage="observe")
    wait_until(lambda: cluster.record()["manage"] == "observe", "shardwarden only observes")
    cluster.call(target.name, "CLUSTER", "SETSLOT", key_slot(tag), "IMPORTING", source.id)
    cluster.call(source.name, "CLUSTER", "SETSLOT", key_slot(tag), "MIGRATING", target.id)
    cluster.call(source.name, "MIGRATE", target.ip, 6379, moved, 0, 5000, "AUTH", "s3cret")
    cluster.annotate(manage=None)
    cluster.wait_healthy()
    cluster.assert_no_key_lost()


@pytest.mark.disruptive
def test_every_pod_restarts_on_a_new_address_and_then_on_a_neighbours(namespace):
    cluster = namespace.install_gated(persistence=True)
    before = cluster.wait_healthy()
    cluster.write_keys()

    def restart(start_pods):
        namespace.kubectl("scale", "statefulset/cache", "--replicas=0")
        wait_until(lambda: not cluster.pods(), "the cluster has stopped")
        cluster.scale(3)
        start_pods()
        after = cluster.wait_healthy()
        assert [(s.names, s.primary.node.ranges) for s in after.shards] == [
            (s.names, s.primary.node.ranges) for s in before.shards
        ]
        cluster.assert_no_key_lost()
        for shard in after.shards:
            assert len({cluster.call(name, "DBSIZE") for name in shard.names}) == 1
        return after

    fresh = restart(lambda: cluster.ungate(*(member.name for member in before.members)))
    assert not {member.ip for member in fresh.members} & {member.ip for member in before.members}

    # Each takes the address of another shard's member on its node.
    swapped = {}
    for node in lab.nodes():
        neighbours = [member for member in fresh.members if member.host == node]
        swapped |= {member.name: neighbours[index - 1].ip for index, member in enumerate(neighbours)}

    def one_by_one():
        for name, ip in swapped.items():
            lab.set_next_ip(fresh[name].host, ip)
            cluster.ungate(name)

    assert {member.name: member.ip for member in restart(one_by_one).members} == swapped


@pytest.mark.disruptive
def test_another_clusters_node_takes_a_dead_members_address(namespace):
    cluster = namespace.install_gated(password="ours")
    shard = cluster.wait_healthy().shards[0]
    cluster.write_keys()
    [dead] = shard.replicas
    objects = namespace.render("other", shards=1, replicas=0, password="theirs", shardwarden=False)
    objects["StatefulSet"]["spec"]["template"]["spec"]["nodeName"] = dead.host

    cluster.delete_pod(dead.name)
    lab.set_next_ip(dead.host, dead.ip)
    namespace.apply(list(objects.values()))
    with eventually(lambda: Connection(dead.ip, password="theirs", timeout=1)) as stranger:
        stranger.call("CLUSTER", "ADDSLOTSRANGE", 0, 16383)

        def is_forgotten():
            members = cluster.topology(without=[dead.name]).members
            return not any(node.id == dead.id for member in members for node in member.view)

        wait_until(is_forgotten, "the dead id is forgotten")
        cluster.ungate(dead.name)
        cluster.wait_healthy()
        cluster.assert_no_key_lost()
        assert len(parse_nodes(stranger.call("CLUSTER", "NODES"))) == 1
        assert stranger.call("ACL", "LOG") == [], "someone tried a password on it"

        stranger.call("CLUSTER", "RESET", "HARD")
        cluster.call(shard.primary.name, "CLUSTER", "MEET", dead.ip, 6379)
        assert dead.ip in cluster.wait_note("Stranger")
        assert stranger.call("ACL", "LOG") == []
