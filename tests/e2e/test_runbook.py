"""The runbook's tasks, typed in as they are written. Its other sections are run by the tests of their features."""

from contextlib import contextmanager

import pytest
from replicated import QUICK_SYNC

from harness import GRACE, REDIS, VALKEY, CommandError, Writer, api, lab, variation, wait_until


def install(namespace, mode, shards=1, **values):
    values = {"extraConfig": QUICK_SYNC, **values}
    if mode == "cluster":
        return namespace.install(shards=shards, **values)
    return namespace.install_replication(annotations={GRACE: None}, **values)


@contextmanager
def losing_no_write(cluster, mode):
    cluster.wait_healthy()
    cluster.write_keys()
    with Writer(cluster) if mode == "cluster" else cluster.in_use("redis-py"):
        yield
    cluster.assert_healthy()
    cluster.assert_no_key_lost()
    assert cluster.namespace.events("DataLost") == []


@pytest.mark.variation
@pytest.mark.parametrize("persistence", [True, False], ids=["disk", "memory"])
@pytest.mark.parametrize("mode", ["cluster", "replication"])
def test_valkey_is_upgraded_after_a_wrong_tag(namespace, runbook, mode, persistence):
    cluster = install(namespace, mode, shards=3, image=REDIS, persistence=persistence, readinessProbe="ping")
    with losing_no_write(cluster, mode):
        last = max(cluster.pods())
        namespace.upgrade("cache", image={"tag": "misspelt", "pullPolicy": "Never"})
        wait_until(lambda: "ErrImageNeverPull" in str(cluster.pod(last)["status"]), "the rollout is stuck")
        names = {"valkey/valkey": VALKEY["repository"], "9.1.0": VALKEY["tag"], "cache-5": last}
        section = runbook("Upgrade Valkey", namespace, names)
        section.run("helm rollback")

        section.run("helm upgrade")
        assert section.run().count("lab.test/valkey:9") == len(cluster.pods())
        assert all("valkey_version" in cluster.info(name, "server") for name in cluster.pods())


def requested_sizes(namespace):
    return {claim["spec"]["resources"]["requests"]["storage"] for claim in namespace.list("persistentvolumeclaims")}


def act_as_the_storage_driver(namespace, size):
    """The lab's volumes are folders, and nothing else answers a request to expand them."""
    wait_until(lambda: requested_sizes(namespace) == {size}, "every claim asks for more")
    for claim in namespace.list("persistentvolumeclaims"):
        capacity = {"capacity": {"storage": size}}
        api.patch("persistentvolumes", claim["spec"]["volumeName"], {"spec": capacity})
        namespace.patch("persistentvolumeclaims", f"{claim['metadata']['name']}/status", {"status": capacity})


@pytest.mark.parametrize(
    ("mode", "expands"),
    [("cluster", True), variation("replication", True), variation("cluster", False), variation("replication", False)],
)
def test_volumes_grow(namespace, runbook, mode, expands):
    # A new claim has to fit the lab's volumes, which have 10Gi.
    size = "20Gi" if expands else "2Gi"
    cluster = install(namespace, mode, persistence=True)
    with losing_no_write(cluster, mode):
        pods = cluster.uids()
        with pytest.raises(CommandError, match="updates to statefulset spec"):
            namespace.upgrade("cache", persistence={"size": size})

        section = runbook("Grow the volumes", namespace, {"20Gi": size})
        section.run()
        [template] = namespace.get("statefulsets", "cache")["spec"]["volumeClaimTemplates"]
        assert template["spec"]["resources"]["requests"]["storage"] == size
        if expands:
            waiting = section.start("kubectl patch")
            act_as_the_storage_driver(namespace, size)
            assert waiting.result().count("condition met") == len(pods)
            assert cluster.uids() == pods
        else:
            section.run("shardwarden replace")
            assert requested_sizes(namespace) == {size}
        cluster.wait_healthy()


@pytest.mark.variation
@pytest.mark.disruptive
@pytest.mark.cures("MemberPending")
@pytest.mark.parametrize("persistence", [True, False], ids=["disk", "memory"])
@pytest.mark.parametrize("mode", ["cluster", "replication"])
def test_a_dead_node_is_replaced(namespace, runbook, mode, persistence):
    with lab.extra_node("node4"):
        with lab.cordoned("node1"):
            cluster = install(namespace, mode, shards=3, persistence=persistence)
            members = cluster.wait_healthy().members
        lost = [member.name for member in members if member.host == "node4"]
        assert lost
        cluster.write_keys()
        lab.power_off("node4")
        wait_until(lambda: cluster.status()["phase"] != "Healthy", "shardwarden has noticed")

        section = runbook("Replace a dead node", namespace, {"node2": "node4"})
        assert "x cache-" in section.run()
        section.run("kubectl taint")
        for name in lost if persistence else []:
            advice = f"`shardwarden replace {name}`"
            wait_until(lambda advice=advice: advice in str(cluster.notes("MemberPending")), f"it advises {advice}")
            section.names["cache-1"] = name
            section.run("shardwarden replace")
        section.run("--protected", timeout=600)
    assert {member.host for member in cluster.wait_healthy().members} == {"node1", "node2", "node3"}
    cluster.assert_no_key_lost()
