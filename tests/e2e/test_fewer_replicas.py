"""One `helm upgrade` lowers replicasPerShard: no key is lost, and every shard keeps a synced copy throughout."""

import re
from contextlib import contextmanager

import pytest
import yaml
from copies import always_copied
from examples import check, example, groups, set_in_template
from replicated import QUICK_SYNC

from harness import REDIS, CommandError, Writer, variation, wait_until
from harness.wait import TIMEOUT

LONG = 4 * TIMEOUT


def install(namespace, shards=3, replicas=2, **values):
    cluster = namespace.install(shards=shards, replicas=replicas, extraConfig=QUICK_SYNC, **values)
    topology = cluster.wait_healthy(LONG)
    cluster.write_keys(3000)
    return cluster, topology


def reshape(cluster, shards, replicas):
    cluster.namespace.upgrade("cache", shards=shards, replicasPerShard=replicas)
    cluster.shards, cluster.replicas = shards, replicas


def wait_done(cluster, apart=True):
    """Healthy in the shape that was asked for, with no pod left to roll."""

    def is_done():
        wanted = str(cluster.replicas)
        pods = cluster.pods().values()
        rolled = all(pod["metadata"]["annotations"]["shardwarden.io/replicas-per-shard"] == wanted for pod in pods)
        return rolled and cluster.assert_healthy()

    topology = wait_until(is_done, "the cluster has its new shape", LONG, interval=1)
    if apart:
        cluster.assert_placed(topology)
    return topology


@contextmanager
def unharmed(cluster, watched, copies=2):
    with Writer(cluster, pause=0.03), always_copied(cluster, watched, copies):
        yield
    cluster.assert_no_key_lost()
    assert cluster.namespace.events("DataLost") == []


def slots_of(topology):
    return [shard.primary.node.ranges for shard in topology.shards]


def wait_first_move(cluster):
    wait_until(lambda: cluster.namespace.events("Regroup"), "a member has moved", LONG)


def refusal(cluster, **values):
    with pytest.raises(CommandError) as raised:
        cluster.namespace.upgrade("cache", **values)
    return str(raised.value)


@pytest.mark.parametrize(
    "values",
    [
        {},
        variation({"persistence": True, "podManagementPolicy": "OrderedReady", "readinessProbe": "ping"}),
        variation({"podManagementPolicy": "OrderedReady", "annotations": {"shardwarden.io/client-grace": None}}),
        variation({"persistence": True, "image": REDIS, "password": "s3cret"}),
    ],
    ids=["memory", "ordered-disk", "ordered-memory", "redis"],
)
def test_two_replicas_become_one(namespace, binary, values):
    cluster, before = install(namespace, **values)
    assert groups(before) == [[f"cache-{3 * shard + n}" for n in range(3)] for shard in range(3)]

    stored = yaml.safe_load(namespace.kubectl("get", "statefulsets,configmaps", "-o", "yaml"))["items"]
    upgraded = namespace.render(**values)["StatefulSet"]
    report = check(binary, [*stored, upgraded])
    assert report["accepted"], report["findings"]
    [foreseen] = report["clusters"]
    assert (foreseen["shards"], len(foreseen["members"])) == (3, 6)

    with unharmed(cluster, before.shards):
        reshape(cluster, 3, 1)
        after = wait_done(cluster)
    assert slots_of(after) == slots_of(before) and namespace.events("MoveSlots") == []
    assert not cluster.notes("RuleMissing") and not namespace.events("SharedNode")


@pytest.mark.variation
@pytest.mark.parametrize("persistence", [False, True], ids=["memory", "disk"])
def test_a_rollback_brings_the_removed_members_back(namespace, persistence):
    cluster, before = install(namespace, persistence=persistence)
    with unharmed(cluster, before.shards):
        reshape(cluster, 3, 1)
        wait_done(cluster)
    with Writer(cluster, pause=0.03):
        namespace.helm("rollback", "cache")
        cluster.replicas = 2
        assert slots_of(wait_done(cluster)) == slots_of(before)
    cluster.assert_no_key_lost()


@pytest.mark.variation
@pytest.mark.parametrize("persistence", [False, True], ids=["memory", "disk"])
def test_a_rollback_half_way(namespace, persistence):
    cluster, before = install(namespace, persistence=persistence)
    with Writer(cluster, pause=0.03):
        reshape(cluster, 3, 1)
        wait_first_move(cluster)
        namespace.helm("rollback", "cache")
        cluster.replicas = 2
        assert slots_of(wait_done(cluster)) == slots_of(before)
    cluster.assert_no_key_lost()


@pytest.mark.variation
def test_it_goes_on_under_heal_after_shardwarden_is_killed_and_the_record_is_deleted(namespace, new_installation):
    warden = new_installation(namespace)
    cluster, before = install(namespace, **warden.as_owner())
    cluster.annotate(manage="heal")
    with unharmed(cluster, before.shards):
        reshape(cluster, 3, 1)
        wait_first_move(cluster)
        warden.kill_leader()
        wait_until(lambda: "cache-7" not in cluster.pods(), "the next pod has gone", LONG)
        namespace.delete("configmaps", "shardwarden-cache")
        assert slots_of(wait_done(cluster)) == slots_of(before)


@pytest.mark.variation
def test_no_replicas_are_left_and_nothing_was_on_a_volume(namespace):
    cluster, before = install(namespace)
    with unharmed(cluster, before.shards, copies=1):
        reshape(cluster, 3, 0)
        assert slots_of(wait_done(cluster)) == slots_of(before)


@pytest.mark.variation
@pytest.mark.parametrize("replicas", [1, 2])
def test_three_replicas_become_fewer(namespace, replicas):
    """The lab has three nodes, so shards of four share them."""
    cluster, before = install(
        namespace, shards=2, replicas=3, podAnnotations={"shardwarden.io/node-spread": "preferred"}
    )
    with Writer(cluster, pause=0.03), always_copied(cluster, before.shards, apart=False):
        reshape(cluster, 2, replicas)
        assert slots_of(wait_done(cluster, apart=False)) == slots_of(before)
    cluster.assert_no_key_lost()


@pytest.mark.variation
def test_fewer_shards_in_the_same_upgrade(namespace):
    cluster, before = install(namespace, persistence=True)
    with unharmed(cluster, before.shards[:2]):
        reshape(cluster, 2, 1)
        wait_done(cluster).assert_even()


@pytest.mark.variation
@pytest.mark.parametrize("persistence", [False, True], ids=["memory", "disk"])
def test_a_shard_can_be_removed_afterwards(namespace, persistence):
    cluster, _ = install(namespace, persistence=persistence)
    reshape(cluster, 3, 1)
    three = wait_done(cluster)
    with Writer(cluster, pause=0.03), always_copied(cluster, three.shards[:2], apart=False):
        reshape(cluster, 2, 1)
        wait_done(cluster).assert_even()
    cluster.assert_no_key_lost()


@pytest.mark.variation
def test_more_shards_in_the_same_upgrade_are_refused_with_steps_that_work(namespace):
    cluster, before = install(namespace, shards=2, persistence=True)
    message = refusal(cluster, shards=3, replicasPerShard=1)
    assert set(re.findall(r"set spec.replicas to ([\d or]+)", message)) == {"4"} and "delete the claims" in message
    with Writer(cluster, pause=0.03):
        reshape(cluster, 2, 1)
        wait_done(cluster)
        namespace.kubectl("delete", "persistentvolumeclaims", "data-cache-4", "data-cache-5")
        reshape(cluster, 3, 1)
        wait_done(cluster).assert_even()
    cluster.assert_no_key_lost()


@pytest.mark.variation
def test_a_shard_is_added_on_the_volumes_of_removed_replicas(namespace):
    cluster, _ = install(namespace, shards=1, persistence=True)
    reshape(cluster, 1, 0)
    wait_done(cluster)
    reshape(cluster, 2, 0)
    assert "delete the pod and its volume" in cluster.wait_warning("StrayKeys", "cache-1")
    namespace.delete("persistentvolumeclaims", "data-cache-1")
    cluster.delete_pod("cache-1")
    wait_done(cluster).assert_even()
    cluster.assert_no_key_lost()


@pytest.mark.variation
def test_leaders_and_followers_are_rolled_while_a_copy_is_to_spare(namespace):
    objects = example("leader-follower")
    leaders, followers = (objects[f"StatefulSet/cache-{part}"] for part in ("leader", "follower"))
    cluster = namespace.cluster("cache", shards=2)

    def apply(replicas):
        cluster.replicas, leaders["spec"]["replicas"], followers["spec"]["replicas"] = replicas, 2, 2 * replicas
        for workload in (leaders, followers):
            set_in_template(workload, shards=2, replicas_per_shard=replicas)
        namespace.apply(list(objects.values()))
        return wait_done(cluster)

    before = apply(replicas=2)
    cluster.write_keys()
    with unharmed(cluster, before.shards):
        assert groups(apply(replicas=1)) == [[f"cache-follower-{n}", f"cache-leader-{n}"] for n in range(2)]


@pytest.mark.variation
@pytest.mark.cures("RestartRefused")
def test_a_budget_that_bars_evictions_makes_it_wait(namespace):
    cluster, before = install(namespace, shards=2)
    budget = {"minAvailable": 6, "selector": {"matchLabels": {"shardwarden.io/cluster": "cache"}}}
    namespace.apply(
        {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "all"}, "spec": budget}
    )
    with unharmed(cluster, before.shards):
        reshape(cluster, 2, 1)
        [pod] = re.findall(r"kubectl delete pod (\S+)`", cluster.wait_warning("RestartRefused", "disruption budget"))
        assert cluster.status()["phase"] == "Scaling"
        cluster.delete_pod(pod)
        wait_until(lambda: any(pod not in note for note in cluster.notes("RestartRefused")), "the next has its turn")
    with Writer(cluster, pause=0.03):
        cluster.annotate(repair="off")
        wait_done(cluster)
    cluster.assert_no_key_lost()


@pytest.mark.variation
def test_without_cluster_mode_the_pods_that_stay_do_not_restart(namespace):
    cluster = namespace.install_replication(replicas=2, extraConfig=QUICK_SYNC)
    cluster.wait_led_by(cluster.home)
    cluster.write_keys()
    uids = cluster.uids()
    with cluster.in_use("redis-py") as [application]:
        namespace.upgrade("cache", replicasPerShard=1)
        cluster.replicas = 1
        cluster.wait_healthy()
        application.assert_no_write_failed()
    assert cluster.uids() == {name: uids[name] for name in ("cache-0", "cache-1")}
    assert "too-few-pods" in refusal(cluster, replicasPerShard=0)
    cluster.assert_no_key_lost()
