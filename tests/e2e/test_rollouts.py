"""Rollouts lose nothing, and no hold lasts for ever without saying why. No pod here has a readiness probe."""

import copy

import pytest

from harness import REDIS, Writer, api, eventually, variation, wait_until
from harness.kube import is_terminating

KINDS = {"memory": {}, "disk": {"persistence": True}, "redis": {"image": REDIS, "password": "s3cret"}}


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("restart", "memory"),
        variation("restart", "disk"),
        variation("restart", "redis"),
        variation("upgrade", "memory"),
        ("upgrade", "disk"),
    ],
)
def test_a_statefulset_rolls(namespace, command, kind):
    cluster = namespace.install(shards=3 if command == "restart" else 2, **KINDS[kind])
    cluster.wait_healthy()
    cluster.write_keys()
    old = cluster.uids()
    with Writer(cluster):
        if command == "restart":
            namespace.kubectl("rollout", "restart", "statefulset/cache")
        else:
            namespace.upgrade("cache", extraConfig="maxclients 5000")
        cluster.assert_placed(cluster.wait_replaced(old))
    cluster.assert_no_key_lost()


def deployment_per_node(statefulset, name):
    """The objects for one member, from the example chart's StatefulSet."""
    template = copy.deepcopy(statefulset["spec"]["template"])
    template["metadata"]["labels"]["member"] = name
    template["metadata"]["annotations"] |= {"shardwarden.io/layout": "by-name", "shardwarden.io/shards": "2"}
    spec = {"strategy": {"type": "Recreate"}, "selector": {"matchLabels": {"member": name}}, "template": template}
    yield {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}
    for claim in statefulset["spec"].get("volumeClaimTemplates", []):
        template["spec"]["volumes"].append({"name": "data", "persistentVolumeClaim": {"claimName": name}})
        yield {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": claim["spec"]}


@pytest.mark.parametrize("kind", ["memory", variation("disk")])
def test_one_deployment_per_node_rolls_all_at_once(namespace, kind):
    objects = namespace.render(**KINDS[kind])
    statefulset = objects.pop("StatefulSet")
    names = [f"cache-{shard}-{node}" for shard in range(2) for node in range(2)]
    namespace.apply([*objects.values(), *(each for name in names for each in deployment_per_node(statefulset, name))])
    cluster = namespace.cluster("cache", shards=2, replicas=1)
    cluster.wait_healthy()
    cluster.write_keys()
    old = cluster.uids()
    with Writer(cluster):
        namespace.kubectl("rollout", "restart", "deployment")
        cluster.assert_placed(cluster.wait_replaced(old))
    cluster.assert_no_key_lost()


@pytest.mark.parametrize(
    ("old", "new"), [("first", "second"), variation(None, "first"), variation("first", None)], ids=str
)
def test_a_rollout_changes_the_password(namespace, old, new):
    cluster = namespace.install(shards=1, password=old)
    cluster.wait_healthy()
    cluster.write_keys()
    pods = cluster.uids()
    namespace.upgrade("cache", auth={"password": new or ""}, podAnnotations={"rotation": "1"})
    cluster.access["password"] = new
    cluster.wait_replaced(pods)
    cluster.assert_no_key_lost()
    wait_until(
        lambda: {cluster.call(name, "CONFIG", "GET", "masterauth")[1] for name in pods} == {new or ""},
        "no member keeps the password that it borrowed",
    )


@pytest.mark.variation
def test_a_cluster_with_snapshots_alone_stops_and_starts(namespace):
    cluster = namespace.install(shards=1, persistence=True, appendOnly=False)
    cluster.wait_healthy()
    cluster.write_keys()
    cluster.scale(0)
    wait_until(lambda: not cluster.pods(), "it has stopped")
    cluster.scale(1)
    cluster.wait_healthy()
    cluster.assert_no_key_lost()


def test_a_rollout_that_fixes_a_crash_looping_image_goes_through(namespace):
    cluster = namespace.install(shards=1)
    cluster.wait_healthy()
    cluster.write_keys()
    namespace.kubectl("set", "image", "statefulset/cache", "valkey=lab.test/pause:1")
    wait_until(lambda: cluster.pod("cache-1")["status"]["containerStatuses"][0]["restartCount"] > 1, "it crash-loops")
    cluster.assert_no_key_lost(without=["cache-1"])
    namespace.kubectl("set", "image", "statefulset/cache", "valkey=lab.test/valkey:9")
    cluster.wait_healthy()
    cluster.assert_no_key_lost()


def test_shards_without_replicas_roll_and_stop_and_start(namespace):
    cluster = namespace.install(replicas=0, persistence=True)
    cluster.wait_healthy()
    cluster.write_keys()
    old = cluster.uids()
    namespace.kubectl("rollout", "restart", "statefulset/cache")
    cluster.wait_replaced(old)
    cluster.assert_no_key_lost()

    assert "Warning" in namespace.kubectl("scale", "statefulset/cache", "--replicas=0", check=False).stderr
    wait_until(lambda: not cluster.pods() and cluster.status()["phase"] == "Stopped", "it has stopped")
    cluster.scale(3)
    cluster.wait_healthy()
    cluster.assert_no_key_lost()


def hold_a_rollout(namespace):
    """A cluster whose password shardwarden does not know, in a rollout. Returns it, and what the hold says."""
    cluster = namespace.install(shards=1, password="old")
    for member in cluster.wait_healthy().members:
        with cluster.connect(member.ip) as connection:
            connection.call("CONFIG", "SET", "requirepass", "new", "masterauth", "new")
            connection.call("CLIENT", "KILL", "TYPE", "normal")
    cluster.access["password"] = "new"
    wait_until(lambda: all(m["state"] != "up" for m in cluster.status()["members"]), "shardwarden is locked out")
    namespace.kubectl("rollout", "restart", "statefulset/cache")
    return cluster, eventually(lambda: [m["hold"] for m in cluster.status()["members"] if m.get("hold")][0])


def test_a_hold_names_a_wrong_password_and_the_way_out(namespace):
    cluster, hold = hold_a_rollout(namespace)
    assert "password" in hold
    refusal = namespace.try_evict("cache-0")
    assert "password" in refusal and "shardwarden.io/manage=observe" in refusal

    # The finalizer keeps the pod in sight after its controller has deleted it.
    namespace.patch("pods", "cache-1", {"metadata": {"finalizers": ["lab.test/keep"]}})
    try:
        assert not is_terminating(cluster.pod("cache-1"))
        cluster.annotate(manage="observe")
        wait_until(lambda: is_terminating(cluster.pod("cache-1")), "the pod is released")
    finally:
        namespace.patch("pods", "cache-1", {"metadata": {"finalizers": None}})


@pytest.mark.parametrize("way", ["uninstall", "foreground", "orphan", "namespace"])
def test_a_held_workload_can_be_deleted(namespace, way):
    cluster, _ = hold_a_rollout(namespace)
    pods = cluster.uids()
    if way == "uninstall":
        namespace.helm("uninstall", "cache")
    elif way == "namespace":
        api.delete("namespaces", namespace.name)
        wait_until(lambda: not api.find("namespaces", namespace.name), "the namespace is gone")
    else:
        namespace.kubectl("delete", "statefulset/cache", f"--cascade={way}", "--timeout=120s")

    if way == "orphan":
        assert cluster.uids() == pods
    else:
        wait_until(lambda: not cluster.pods(), "the pods are gone")
        wait_until(lambda: not namespace.find("configmaps", "shardwarden-cache"), "the record is gone")
