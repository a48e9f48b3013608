"""Nodes, zones and the API server go away."""

import time

import pytest

from harness import api, eventually, kubectl, lab, wait_until
from harness.kube import is_ready

pytestmark = pytest.mark.disruptive

# Shortens only the wait for Valkey's own election.
QUICK_ELECTION = "cluster-node-timeout 5000"
OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"


def names_on(topology, *nodes):
    return [member.name for member in topology.members if member.host in nodes]


def primary_names(topology):
    return {primary.name for primary in topology.primaries}


def assert_elected(cluster, names):
    assert {change["to"] for change in cluster.changes("primary") if change["cause"] == "election"} == names
    assert {event["message"].split()[0] for event in cluster.namespace.events("PrimaryChanged")} >= names


def cut_power(clusters, *nodes):
    """The clusters serve while the nodes are off, and spread their primaries again afterwards."""
    before = {cluster: cluster.wait_healthy() for cluster in clusters}
    for cluster in clusters:
        cluster.write_keys()
    with lab.powered_off(*nodes):
        meanwhile = {}
        for cluster in clusters:
            gone = names_on(before[cluster], *nodes)
            cluster.assert_no_key_lost(without=gone)
            cluster.write_keys(prefix="meanwhile", without=gone)
            meanwhile[cluster] = cluster.topology(without=gone)
            promoted = primary_names(meanwhile[cluster]) - primary_names(before[cluster])
            eventually(lambda cluster=cluster, promoted=promoted: assert_elected(cluster, promoted))
    for cluster in clusters:

        def spread(cluster=cluster):
            topology = cluster.assert_healthy()
            assert len({primary.labels["topology.kubernetes.io/zone"] for primary in topology.primaries}) == 3
            return topology

        after = eventually(spread)
        cluster.assert_no_key_lost()
        assert len(primary_names(after) - primary_names(meanwhile[cluster])) == 1


def test_the_node_of_the_active_reconciler_loses_power(new_namespace, shardwarden):
    clusters = [new_namespace().install(persistence=kept, extraConfig=QUICK_ELECTION) for kept in (True, False)]
    cut_power(clusters, shardwarden.leader()["spec"]["nodeName"])
    for cluster in clusters:
        assert len(cluster.namespace.events("Spread")) == 1


@pytest.mark.variation  # in the test above, the node is a zone
def test_a_zone_of_two_nodes_loses_power(namespace, shardwarden):
    with lab.extra_node("node4"):
        zone = [node["metadata"]["name"] for node in api.list("nodes", "topology.kubernetes.io/zone=zone-a")]
        assert len(zone) == 2
        cut_power([namespace.install(persistence=True, extraConfig=QUICK_ELECTION)], *zone)
        namespace.remove()
        wait_until(lambda: not namespace.list("pods"), "the extra node is empty")


@pytest.mark.variation
@pytest.mark.parametrize("way", ["reboot", "taint"])
def test_a_lone_primary_loses_power_and_its_link_stays_half_open(namespace, new_installation, way):
    """Nothing keeps this primary from listening when it is back empty, as the example chart's script would."""
    warden = new_installation(namespace)
    objects = namespace.render(shards=1, **warden.as_owner())
    objects["StatefulSet"]["spec"]["template"]["spec"]["containers"][0]["command"] = [
        "valkey-server",
        "/etc/valkey/valkey.conf",
    ]
    eventually(lambda: namespace.apply(list(objects.values())))
    cluster = namespace.cluster("cache", 1, 1)
    [shard] = cluster.wait_healthy().shards
    cluster.write_keys()
    node = shard.primary.host
    with lab.powered_off(node):
        wait_until(lambda: not is_ready(api.get("nodes", node)) and warden.leader(), "the node is not ready")
        cluster.wait_note("NoMajority")
        if way == "taint":
            kubectl("taint", "node", node, f"{OUT_OF_SERVICE}=nodeshutdown:NoExecute")
            try:
                cluster.wait_promoted(shard)
            finally:
                kubectl("taint", "node", node, f"{OUT_OF_SERVICE}-")
    cluster.wait_promoted(shard)
    cluster.wait_healthy()
    cluster.assert_no_key_lost()


@pytest.mark.cures("NoMajority")
def test_a_partition_is_no_proof_until_the_user_says_so(namespace, new_installation):
    warden = new_installation(namespace, replicas=1, nodeSelector={"kubernetes.io/hostname": "node3"})
    # On two nodes, one of them has to hold most of the primaries.
    elsewhere = {"key": "kubernetes.io/hostname", "operator": "NotIn", "values": ["node3"]}
    terms = {
        "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [elsewhere]}]}
    }
    cluster = namespace.install(affinity={"nodeAffinity": terms}, extraConfig=QUICK_ELECTION, **warden.as_owner())
    before = cluster.wait_healthy()
    cluster.write_keys()
    hosts = [primary.host for primary in before.primaries]
    node = max(hosts, key=hosts.count)
    cut_off = [shard for shard in before.shards if shard.primary.host == node]
    gone = names_on(before, node)

    with lab.partitioned(node):
        namespace.delete("pods", cut_off[0].primary.name, gracePeriodSeconds=0)
        wait_until(lambda: not is_ready(api.get("nodes", node)), "Kubernetes calls the node not ready")
        assert "takeover-after" in cluster.wait_note("NoMajority")
        passes = warden.metric(warden.leader(), "shardwarden_reconcile_passes_total")
        wait_until(
            lambda: warden.metric(warden.leader(), "shardwarden_reconcile_passes_total") > passes + 1,
            "shardwarden has looked again",
        )
        assert primary_names(cluster.topology(without=gone)) == primary_names(before) - set(gone)

        cluster.annotate(takeover_after="1s")
        for shard in cut_off:
            cluster.wait_promoted(shard)
        cluster.assert_no_key_lost(without=gone)
        # Both sides now take writes and either can win, which is the price of takeover-after. So these are not counted.
        for key in cluster.write_keys(prefix="meanwhile", without=gone):
            del cluster.written[key]
    cluster.wait_healthy()
    cluster.assert_no_key_lost()


def test_the_api_server_is_away_for_a_minute(namespace, shardwarden):
    lone, voting = namespace.install("lone", shards=1), namespace.install("voting")
    untouched = namespace.install("untouched", shards=1)
    primaries = [cluster.wait_healthy().primaries[0] for cluster in (lone, voting)]
    untouched.wait_healthy()
    replicas, holder = shardwarden.pods(), shardwarden.lease()["holderIdentity"]
    told = len(namespace.events())
    for cluster in (lone, voting):
        cluster.write_keys()

    with lab.api_server_stopped():
        back_at = time.monotonic() + 60
        wait_until(
            lambda: not any(shardwarden.metric(pod, "shardwarden_leader") for pod in replicas),
            "no replica acts on a Lease that it cannot renew",
        )
        actions = [shardwarden.actions(pod) for pod in replicas]
        for primary in primaries:
            lab.signal_container(primary.pod)
        time.sleep(max(0, back_at - time.monotonic()))  # the length of the fault, not a wait for a result
        assert [shardwarden.actions(pod) for pod in replicas] == actions

    for cluster in (lone, voting):
        cluster.wait_healthy()
        cluster.assert_no_key_lost()
    # Kubernetes calls every node not ready at first, which is no reason to doubt a server that answers.
    untouched.wait_healthy()
    assert [
        event["message"] for event in namespace.events()[told:] if "untouched" in str(event["involvedObject"])
    ] == []
    shardwarden.wait_ready()
    assert shardwarden.lease()["holderIdentity"] == holder
    assert [pod["status"]["containerStatuses"][0]["containerID"] for pod in shardwarden.pods()] == [
        pod["status"]["containerStatuses"][0]["containerID"] for pod in replicas
    ]


@pytest.mark.variation
def test_shardwarden_restarts_while_the_api_server_is_away(namespace, shardwarden):
    """It then has no connection to Valkey, and may make none until the nodes are ready again."""
    clusters = [namespace.install("lone", shards=1), namespace.install("voting")]
    for cluster in clusters:
        cluster.wait_healthy()
    replicas, told = shardwarden.pods(), len(namespace.events())
    holder = shardwarden.lease()["holderIdentity"]
    with lab.api_server_stopped():
        for pod in replicas:
            lab.signal_container(pod)
        time.sleep(60)  # the length of the fault, not a wait for a result

    def has_looked():
        leader = shardwarden.lease()["holderIdentity"] != holder and shardwarden.leader()
        return leader and shardwarden.metric(leader, "shardwarden_cluster_healthy", namespace=namespace.name) == 2

    def assert_no_alarm():
        for cluster in clusters:
            if (status := cluster.status())["phase"] == "Down":
                pytest.fail(str(status))

    wait_until(lambda: assert_no_alarm() or has_looked(), "the new leader finds both healthy", timeout=240)
    alarms = [event for event in namespace.events()[told:] if event["reason"] in ("ShardDown", "NoMajority")]
    assert [event["message"] for event in alarms] == []
    shardwarden.wait_ready()
