"""Evictions, and `kubectl drain`."""

import json
import ssl
import urllib.request
from contextlib import ExitStack

import pytest

from harness import REDIS, Writer, in_parallel, kubectl, lab, variation, wait_until


def drain(node, *options):
    kubectl("drain", node, "--delete-emptydir-data", "--timeout=240s", *options)


@pytest.fixture
def uncordon():
    yield
    kubectl("uncordon", *lab.nodes())


KINDS = {
    "disk": {"persistence": True},
    "memory": {"podDisruptionBudget": {"enabled": True}},
    "redis": {"image": REDIS, "password": "s3cret"},
}


@pytest.mark.disruptive
@pytest.mark.parametrize("kinds", ["disk memory", variation("redis")])
def test_each_node_is_drained_in_turn(namespace, shardwarden, uncordon, runbook, kinds):
    clusters = [namespace.install(kind, **KINDS[kind]) for kind in kinds.split()]
    before = [{primary.name for primary in cluster.wait_healthy().primaries} for cluster in clusters]
    pods = {pod["metadata"]["uid"] for pod in namespace.list("pods")}

    dry_run = ["drain", "node1", "--delete-emptydir-data", "--dry-run=server", "--timeout=2s"]
    assert "evicting pod" in kubectl(*dry_run, check=False).stdout
    assert [{primary.name for primary in cluster.wait_healthy().primaries} for cluster in clusters] == before
    assert {pod["metadata"]["uid"] for pod in namespace.list("pods")} == pods
    assert not any("shardwarden.io/leave" in pod["metadata"]["annotations"] for pod in namespace.list("pods"))

    with ExitStack() as writers:
        for cluster in clusters:
            writers.enter_context(Writer(cluster))
        for node in lab.nodes():
            section = runbook("Upgrade the nodes", namespace, {"node1": node, "cache": clusters[0].name})
            section.run("kubectl drain")
            assert namespace.list("pods", fieldSelector=f"spec.nodeName={node}") == []
            section.run("kubectl uncordon")
            for cluster in clusters:
                cluster.wait_healthy()
    for cluster in clusters:
        cluster.assert_no_key_lost()
    shardwarden.wait_ready()


@pytest.mark.disruptive
def test_two_nodes_of_one_shard_are_drained_at_once(namespace, uncordon):
    cluster = namespace.install()
    nodes = [member.host for member in cluster.wait_healthy().shards[0].members]
    cluster.write_keys()
    with Writer(cluster):
        in_parallel(lambda node: drain(node, "--pod-selector", cluster.selector), nodes)
        kubectl("uncordon", *nodes)
        cluster.wait_healthy()
    cluster.assert_no_key_lost()


@pytest.mark.disruptive
@pytest.mark.variation
def test_a_pool_is_cordoned_whole_and_then_drained_node_by_node(namespace, uncordon):
    cluster = namespace.install(shards=1)
    [shard] = cluster.wait_healthy().shards
    cluster.write_keys()
    kubectl("cordon", *(member.host for member in shard.members))
    with Writer(cluster):
        for member in (shard.primary, *shard.replicas):
            drain(member.host, "--pod-selector", cluster.selector)
            kubectl("uncordon", member.host)
        cluster.wait_healthy()
    cluster.assert_no_key_lost()


def review_eviction(replica, namespace, pod):
    """Asks one replica of shardwarden what the API server would ask it. Returns whether the pod may go."""
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod, "namespace": namespace}}
    request = {
        "uid": pod,
        "kind": {"group": "policy", "version": "v1", "kind": "Eviction"},
        "resource": {"group": "", "version": "v1", "resource": "pods"},
        "subResource": "eviction",
        "operation": "CREATE",
        "namespace": namespace,
        "name": pod,
        "userInfo": {"username": "admin"},
        "object": eviction,
    }
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
    url = f"https://{replica['status']['podIP']}:8443/validate"
    post = urllib.request.Request(url, json.dumps(review).encode(), {"Content-Type": "application/json"})
    with urllib.request.urlopen(post, context=ssl._create_unverified_context(), timeout=20) as response:
        return json.load(response)["response"]["allowed"]


def test_two_replicas_of_shardwarden_never_let_both_members_go(namespace, shardwarden):
    cluster = namespace.install()
    shards = cluster.wait_healthy().shards
    questions = [pair for shard in shards for pair in zip(shardwarden.pods(), shard.names, strict=True)]
    allowed = set()

    def each_shard_has_let_one_go():
        answers = in_parallel(lambda pair: review_eviction(pair[0], namespace.name, pair[1]), questions)
        allowed.update(pod for (_, pod), answer in zip(questions, answers, strict=True) if answer)
        return all(allowed & shard.names for shard in shards)

    wait_until(each_shard_has_let_one_go, "a member of each shard may go")
    assert each_shard_has_let_one_go()
    assert [len(allowed & shard.names) for shard in shards] == [1, 1, 1]


@pytest.mark.parametrize("persistence", [False, variation(True)], ids=["memory", "disk"])
def test_an_eviction_without_a_cordon_ends_and_a_budget_still_counts(namespace, persistence):
    cluster = namespace.install(persistence=persistence, podDisruptionBudget={"enabled": True, "maxUnavailable": 0})
    primary = cluster.wait_healthy().primaries[0]
    cluster.write_keys()
    uid = primary.pod["metadata"]["uid"]
    with Writer(cluster):
        wait_until(lambda: "disruption budget" in (namespace.try_evict(primary.name) or ""), "only the budget objects")
        assert not cluster.member(primary.name).is_primary
        assert cluster.uids()[primary.name] == uid

        namespace.patch("poddisruptionbudgets", "cache", {"spec": {"maxUnavailable": 1}})
        wait_until(lambda: namespace.try_evict(primary.name) is None, "the eviction goes through")
        cluster.wait_replaced({primary.name: uid})
    cluster.assert_no_key_lost()
