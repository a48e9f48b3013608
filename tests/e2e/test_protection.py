"""Staying protected: pods are moved until the cluster survives any node and zone again, and then left alone."""

import json
import re
from contextlib import ExitStack

import pytest
from examples import form_by_hand, wait_answering

from harness import Writer, api, eventually, kubectl, lab, run, wait_until
from harness.wait import TIMEOUT

# A repair waits for a calm minute.
REPAIR_TIMEOUT = 180 + TIMEOUT
ZONE = "topology.kubernetes.io/zone"


def wait_protected(binary, cluster):
    """By shardwarden's word, and then by Valkey's and Kubernetes'."""
    flags = ["--wait", "--protected", f"--timeout={REPAIR_TIMEOUT}s"]
    run(binary, "status", cluster.name, "-n", cluster.namespace.name, *flags, timeout=2 * REPAIR_TIMEOUT)
    topology = cluster.wait_healthy()
    zones = {node["metadata"]["name"]: node["metadata"]["labels"][ZONE] for node in api.list("nodes")}
    assert len({zones[primary.host] for primary in topology.primaries}) == 3, topology
    assert all(len({zones[member.host] for member in shard.members}) > 1 for shard in topology.shards), topology
    assert cluster.notes("Exposed") == []


def wait_exposed(cluster, words, timeout=TIMEOUT):
    def said():
        message = cluster.notes("Exposed")[0]
        assert words in message
        return message

    return eventually(said, timeout)


def replaced(cluster, uids):
    return {name for name, uid in cluster.uids().items() if uid != uids[name]}


def hosts_of(installation):
    return {pod["spec"].get("nodeName") for pod in installation.pods()}


@pytest.mark.disruptive
@pytest.mark.cures("Exposed")
def test_a_node_upgrade_is_followed_by_the_fewest_evictions(new_namespace, shardwarden, binary, runbook):
    # The volumes of `disk` keep it off node3, as does an upgrade the pods of `memory`.
    with lab.cordoned("node3"):
        disk = new_namespace().install("disk", persistence=True)
        disk.wait_healthy()
    memory = new_namespace().install("memory")
    memory.annotate(repair="off")
    memory.wait_healthy()
    with ExitStack() as writers:
        for cluster in (memory, disk):
            cluster.write_keys(300)
            writers.enter_context(Writer(cluster, pause=0.02))
        for node in lab.nodes():
            with lab.cordoned(node):
                kubectl("drain", node, "--delete-emptydir-data", "--timeout=240s", "--pod-selector", memory.selector)
                memory.wait_healthy()
        with lab.cordoned("node2", "node3"):
            kubectl("--namespace=shardwarden", "rollout", "restart", "deployment/shardwarden")
            shardwarden.wait_ready()
        assert hosts_of(shardwarden) == {"node1"}
        assert {member.host for member in memory.wait_healthy().members} == {"node1", "node2"}
        leader, uids = shardwarden.leader(), memory.uids()

        assert "loss of node node" in wait_exposed(memory, "on node node3. Set shardwarden.io/repair to pods")
        memory.annotate(repair="pods")

        advice = wait_exposed(disk, "`shardwarden replace")
        [pinned] = re.findall(r"`shardwarden replace (\S+)`", advice)
        assert f"claim data-{pinned} ties that pod to node node" in advice
        report = run(binary, "replace", pinned, "-n", disk.namespace.name, "--yes", "-o", "json")
        assert json.loads(report)["nextNode"] == "node3"
        wait_protected(binary, disk)

        runbook("Upgrade the nodes", memory.namespace, {"cache": "memory"}).run("--protected", timeout=REPAIR_TIMEOUT)
        wait_protected(binary, memory)
        wait_until(lambda: len(hosts_of(shardwarden) - {None}) == 2, "shardwarden's pods are apart", REPAIR_TIMEOUT)
        shardwarden.wait_ready()
    assert shardwarden.leader()["metadata"]["uid"] == leader["metadata"]["uid"]
    assert len(replaced(memory, uids)) == len(memory.namespace.events("Repair")) == 1
    assert disk.namespace.events("Repair") == []
    for cluster in (memory, disk):
        assert "repair" not in cluster.record()
        cluster.assert_no_key_lost()


@pytest.mark.disruptive
@pytest.mark.variation
def test_a_cluster_in_one_zone_spreads_when_zones_are_added(namespace, binary):
    def put(node, zone):
        api.patch("nodes", node, {"metadata": {"labels": {ZONE: zone}}})

    with lab.extra_node("node4"), ExitStack() as undo:
        for node, zone in {"node2": "zone-b", "node3": "zone-c"}.items():
            undo.callback(put, node, zone)
            put(node, "zone-a")
        with lab.cordoned("node2", "node3"):
            cluster = namespace.install()
            cluster.wait_healthy()
            wait_exposed(cluster, "These nodes allow nothing better: 3 shards need 3 nodes")
            undo.close()
        uids = cluster.uids()
        with Writer(cluster):
            wait_protected(binary, cluster)
        assert len(replaced(cluster, uids)) == 3
        cluster.assert_no_key_lost()


@pytest.mark.disruptive
@pytest.mark.variation
def test_a_zone_that_returns_gets_its_share_again(namespace, binary):
    cluster = namespace.install()
    cluster.wait_healthy()
    cluster.write_keys()
    with lab.powered_off("node3"):
        for name, pod in cluster.pods().items():
            if pod["spec"]["nodeName"] == "node3":
                wait_until(lambda: api.get("nodes", "node3")["spec"].get("taints"), "node3 takes no pods")
                namespace.kubectl("delete", "pod", name, "--force")
        assert "node3" not in {member.host for member in wait_answering(cluster, 6).members}
    with Writer(cluster):
        wait_protected(binary, cluster)
    assert len(namespace.events("Repair")) == 1
    cluster.assert_no_key_lost()


@pytest.mark.disruptive
@pytest.mark.variation
@pytest.mark.cures("Exposed")
def test_a_node_without_room_is_tried_once(namespace, binary):
    def give_room(node, amount):
        room = {"lab.test/room": amount}
        api.patch("nodes", f"{node}/status", {"status": {"capacity": room, "allocatable": room}})

    with ExitStack() as undo:
        for node in lab.nodes():
            undo.callback(give_room, node, None)
            give_room(node, "0" if node == "node3" else "9")
        cluster = namespace.install(resources={"requests": None, "limits": {"lab.test/room": 1}})
        cluster.wait_healthy()
        uids = cluster.uids()
        with Writer(cluster):
            wait_exposed(cluster, "on no better node, and the next comes 1 h after it", REPAIR_TIMEOUT)
            assert len(replaced(cluster, uids)) == 1

            give_room("node3", "9")
            cluster.annotate(repair="off")
            wait_exposed(cluster, "Set shardwarden.io/repair to pods")
            cluster.annotate(repair="pods")
            wait_protected(binary, cluster)
        cluster.assert_no_key_lost()


@pytest.mark.disruptive
@pytest.mark.variation
@pytest.mark.cures("SharedNode")
def test_adopted_members_that_share_a_node_are_parted(namespace):
    with lab.cordoned("node2", "node3"):
        cluster = namespace.install(shards=1, shardwarden=False)
        form_by_hand(cluster, [wait_answering(cluster, 2).members])
        cluster.write_keys()
    namespace.patch("statefulsets", "cache", {"spec": {"updateStrategy": {"type": "OnDelete", "rollingUpdate": None}}})
    uids = cluster.uids()
    cluster.annotate(cluster="cache")
    assert "put the annotations on the pod template" in cluster.wait_note("SharedNode")
    wait_exposed(cluster, "Put the annotations on the pod template")

    template = {"metadata": {"annotations": {"shardwarden.io/cluster": "cache"}}}
    namespace.patch("statefulsets", "cache", {"spec": {"template": template}})
    with Writer(cluster):
        wait_until(lambda: replaced(cluster, uids), "one is evicted", REPAIR_TIMEOUT)
        cluster.assert_placed(cluster.wait_healthy())
    assert len(replaced(cluster, uids)) == 1
    assert cluster.notes("SharedNode") == []
    cluster.assert_no_key_lost()


@pytest.mark.variation
@pytest.mark.cures("Exposed")
def test_without_the_permission_it_says_so(new_namespace, new_installation):
    namespace = new_namespace()
    installation = new_installation(namespace, rbac={"repair": False}, replicas=1)
    cluster = namespace.install(shards=4, **installation.as_owner())
    cluster.wait_healthy()
    wait_exposed(cluster, "cannot look for better nodes: it may not list them")
    installation.upgrade(rbac={"repair": True})
    wait_exposed(cluster, "4 shards need 4 nodes, so that most primaries outlive any one, and the pods can use 3")


@pytest.mark.disruptive
@pytest.mark.variation
@pytest.mark.parametrize("taint", ["karpenter.sh/disrupted", "ToBeDeletedByClusterAutoscaler"])
def test_no_primary_is_handed_to_a_node_that_a_tool_is_draining(namespace, taint):
    cluster = namespace.install(shards=1, replicas=2)
    [shard] = cluster.wait_healthy().shards
    name = shard.primary.name
    for doomed, safe in (shard.replicas, shard.replicas[::-1]):
        old = {name: cluster.uids()[name]}
        kubectl("taint", "node", doomed.host, f"{taint}:NoSchedule")
        try:
            wait_until(lambda: namespace.try_evict(name) is None, "the primary may go")
            assert cluster.member(safe.name).is_primary
        finally:
            kubectl("taint", "node", doomed.host, f"{taint}-")
        cluster.wait_replaced(old)
        cluster.call(name, "CLUSTER", "FAILOVER")
        wait_until(lambda: cluster.member(name).is_primary, "it leads again")
        cluster.wait_healthy()
