"""A plain chart with two annotations becomes a cluster that survives any one node."""

import pytest

from harness import REDIS, eventually, in_parallel, variation
from harness.kube import is_ready

START_UPS = {
    "parallel-redis": {"image": REDIS, "password": "s3cret"},
    "ordered": {"podManagementPolicy": "OrderedReady", "password": "s3cret"},
    "probe": {"readinessProbe": "cluster", "networkPolicy": {"enabled": True}},
}
# Shards and members, with the start-ups that CI tries.
SHAPES = {(3, 2): list(START_UPS), (3, 3): ["parallel-redis"], (2, 2): ["ordered"], (1, 2): ["probe"]}


@pytest.mark.parametrize(
    ("shards", "members", "start_up"),
    [
        (*shape, start_up) if start_up in in_ci else variation(*shape, start_up)
        for shape, in_ci in SHAPES.items()
        for start_up in START_UPS
    ],
)
def test_forms(new_namespace, shards, members, start_up):
    namespace = new_namespace({"pod-security.kubernetes.io/enforce": "restricted"})
    cluster = namespace.install(shards=shards, replicas=members - 1, **START_UPS[start_up])
    topology = cluster.wait_healthy()

    cluster.assert_placed(topology)
    topology.assert_even()
    assert len({primary.host for primary in topology.primaries}) == shards
    for member in topology.members:
        position = int(member.labels["valkey.io/shard-index"]), int(member.labels["valkey.io/node-index"])
        assert position == divmod(int(member.name.removeprefix("cache-")), members)
        assert cluster.call(member.name, "CONFIG", "GET", "cluster-allow-replica-migration")[1] == "no"
    cluster.write_keys(100)
    cluster.assert_no_key_lost()

    def is_settled():
        for pod in cluster.pods().values():
            zone = {"node1": "zone-a", "node2": "zone-b", "node3": "zone-c"}[pod["spec"]["nodeName"]]
            assert pod["metadata"]["labels"]["topology.kubernetes.io/zone"] == zone
            assert is_ready(pod)

    eventually(is_settled)


@pytest.mark.parametrize("batch", [1, variation(2)])
def test_ten_fresh_clusters_each_survive_any_node(namespace, batch):
    for cluster in in_parallel(namespace.install, [f"batch{batch}-{n}" for n in range(5)]):
        topology = cluster.wait_healthy()
        cluster.assert_placed(topology)
        assert len({primary.host for primary in topology.primaries}) == 3, topology
