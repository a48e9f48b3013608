"""shardwarden itself crashes, loses its Lease, or gives a cluster to another installation."""

from datetime import datetime, timedelta

import pytest

from harness import REDIS, VALKEY, Writer, eventually, lab, variation, wait_until


def name_of(pod):
    return pod["metadata"]["name"]


def moment(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def kill_after_each_step(warden, cluster, most=8):
    """Kills every leader as soon as it has acted, until the cluster is healthy or `most` have died."""

    def has_acted():
        return warden.actions(warden.leader() or {}) > 0

    def is_healthy():
        try:
            return cluster.assert_healthy()
        except (AssertionError, LookupError, OSError):
            return False

    kills = 0
    while kills < most and not (kills and is_healthy()):
        wait_until(lambda kills=kills: has_acted() or (kills and is_healthy()), "the leader acts", interval=0.02)
        warden.kill_leader()
        kills += 1
    return cluster.wait_healthy()


@pytest.mark.parametrize("image", [VALKEY, variation(REDIS)], ids=["valkey", "redis"])
def test_it_resumes_after_being_killed_at_every_step(namespace, new_installation, image):
    warden = new_installation(namespace)
    cluster = namespace.install(shards=2, image=image, password="s3cret", **warden.as_owner())
    kill_after_each_step(warden, cluster)
    cluster.write_keys(5000)
    warden.wait_ready()
    with Writer(cluster):
        cluster.scale(3)
        topology = kill_after_each_step(warden, cluster)
    assert sorted(primary.node.slot_count for primary in topology.primaries) == [5461, 5461, 5462]
    cluster.assert_no_key_lost()


def test_only_the_holder_of_the_lease_acts(namespace, new_installation):
    warden = new_installation(namespace)
    cluster = namespace.install(shards=1, **warden.as_owner())
    [shard] = cluster.wait_healthy().shards
    cluster.write_keys()
    assert sorted(warden.metric(pod, "shardwarden_leader") for pod in warden.pods()) == [0, 1]

    # The leader hangs past its Lease, and wakes up to a cluster that has work to do.
    old = warden.leader()
    actions = warden.actions(old)
    with lab.frozen(old):
        cluster.kill(shard.primary.name)
        cluster.wait_promoted(shard)
        assert name_of(warden.leader()) != name_of(old)
    cluster.wait_healthy()
    assert warden.metric(old, "shardwarden_leader") == 0
    assert warden.actions(old) == actions

    # A clean stop hands over a Lease that has not run out.
    warden.wait_ready()
    held = warden.lease()
    warden.api.delete("pods", name_of(warden.leader()))

    def next_lease():
        nonlocal held
        lease = warden.lease()
        if lease.get("holderIdentity") == held["holderIdentity"]:
            held = lease
        return lease.get("holderIdentity") not in (None, "", held["holderIdentity"]) and lease

    acquired = moment(wait_until(next_lease, "the other replica leads")["acquireTime"])
    assert acquired < moment(held["renewTime"]) + timedelta(seconds=held["leaseDurationSeconds"])
    cluster.assert_no_key_lost()


def test_a_cluster_moves_between_installations(namespace, new_installation):
    first, second = new_installation(namespace, replicas=1), new_installation(namespace, replicas=1)
    cluster = namespace.install(shards=1, **first.as_owner())
    cluster.wait_healthy()
    cluster.write_keys()
    uids = cluster.uids()

    def give_to(owner):
        template = {"metadata": {"annotations": {"shardwarden.io/controller": owner.name}}}
        strategy = {"type": "OnDelete", "rollingUpdate": None}
        namespace.patch("statefulsets", "cache", {"spec": {"updateStrategy": strategy, "template": template}})

        def is_owned():
            assert cluster.record()["owner"]["controller"] == owner.name
            for pod in cluster.pods().values():
                assert pod["metadata"]["labels"]["shardwarden.io/controller"] == owner.name

        eventually(is_owned)

    def is_healed_by(owner):
        [shard] = cluster.wait_healthy().shards
        actions = owner.actions(owner.leader())
        cluster.kill(shard.primary.name)
        cluster.wait_promoted(shard)
        cluster.wait_healthy()
        return owner.actions(owner.leader()) > actions

    give_to(second)
    actions = first.actions(first.leader())
    assert is_healed_by(second)
    assert first.actions(first.leader()) == actions

    # The owner disappears without letting go.
    second.uninstall()
    assert cluster.record()["owner"]["controller"] == second.name
    give_to(first)
    assert is_healed_by(first)
    assert cluster.uids() == uids
    cluster.assert_no_key_lost()


def test_the_rollout_that_changes_the_owner_is_held_too(namespace, new_installation):
    """As a label of the template, the old owner's name stays on each pod until that is replaced."""
    warden = new_installation(namespace, replicas=1)
    cluster = namespace.install(shards=1, podLabels={"shardwarden.io/controller": warden.name})
    cluster.wait_healthy()
    cluster.write_keys()
    old = cluster.uids()
    with Writer(cluster):
        namespace.upgrade("cache", podLabels={"shardwarden.io/controller": "default"})
        cluster.wait_replaced(old)
    assert cluster.record()["owner"]["controller"] == "default"
    cluster.assert_no_key_lost()
