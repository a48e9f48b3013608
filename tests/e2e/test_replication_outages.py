"""`mode: replication`: every pod stops, or shardwarden or the API server is away."""

import itertools

import pytest
from replicated import NO_FAILBACK, QUICK_SYNC, hand_to, install_for

from harness import eventually, in_parallel, lab, variation, wait_until

# Every pod stops


def install_gated(namespace, **values):
    """Three pods with volumes. Each new pod waits for Cluster.ungate."""
    objects = namespace.render(
        shards=1, replicas=2, persistence=True, mode="replication", extraConfig=QUICK_SYNC, **values
    )
    objects["StatefulSet"]["spec"]["template"]["spec"]["schedulingGates"] = [{"name": "lab.test/gate"}]
    eventually(lambda: namespace.apply(list(objects.values())))
    cluster = namespace.replication()
    cluster.ungate("cache-0", "cache-1", "cache-2")
    cluster.wait_led_by(cluster.home)
    return cluster


def stop_with_disks_of_three_ages(cluster):
    """The home leaves first, and the last primary has keys that no other disk has. Returns the pods, oldest first."""
    cluster.write_keys(prefix="all")
    cluster.evict(cluster.home)
    roles = eventually(lambda: cluster.topology(without=[cluster.home]))
    [replica] = roles.replicas
    wait_until(lambda: cluster.member(replica.pod).follows(roles.primary), "the replica follows its new primary")
    cluster.write_keys(prefix="two", without=[cluster.home])
    with lab.partitioned(replica.ip):
        *_, last = cluster.write_keys(prefix="one", without=[cluster.home, replica.name])
        cluster.wait_observed(roles.primary.name)
        wait_until(lambda: cluster.call(roles.primary.name, "OBJECT", "IDLETIME", last) >= 3, "the writes are not new")
        cluster.scale(0)
        wait_until(lambda: not cluster.pods(), "every pod is gone")
    return [cluster.home, replica.name, roles.primary.name]


def return_in_order(cluster, names, newest):
    cluster.scale(3)
    back = []
    for name in names:
        cluster.ungate(name)
        back.append(name)
        if newest not in back:
            eventually(lambda name=name: cluster.wait_observed(name))
            wait_until(lambda: not any(cluster.member(each).is_primary for each in back), "no stale server leads")
            assert cluster.behind("rw") == []
            wait_until(
                lambda: newest in str(cluster.notes("ShardDown") + cluster.notes("NoGoodReplica")), "it says why"
            )
    cluster.wait_led_by(cluster.home)
    with cluster.in_use("ioredis"):
        pass
    cluster.assert_no_key_lost()


ORDERS = ["".join(order) for order in itertools.permutations("012")]


@pytest.mark.parametrize("ages", [ORDERS[0], *map(variation, ORDERS[1:])])
def test_every_pod_stops_and_the_newest_disk_wins(namespace, ages):
    """`ages` is the order of return: 0 is the home, with the oldest disk, and 2 the newest disk."""
    cluster = install_gated(namespace)
    names = stop_with_disks_of_three_ages(cluster)
    return_in_order(cluster, [names[int(age)] for age in ages], newest=names[-1])


@pytest.mark.variation
@pytest.mark.parametrize("append_only", [True, False], ids=["append-only file", "snapshots"])
def test_the_newest_disk_wins_with_ordered_start_up(namespace, append_only):
    """The home has to be Ready before the pod with the newest disk is even created."""
    cluster = install_gated(
        namespace, podManagementPolicy="OrderedReady", readinessProbe="ping", appendOnly=append_only
    )
    names = stop_with_disks_of_three_ages(cluster)
    return_in_order(cluster, sorted(names), newest=names[-1])


@pytest.mark.variation
@pytest.mark.disruptive
def test_every_node_loses_power_and_that_of_the_home_boots_first(namespace, shardwarden):
    cluster = namespace.install_replication(persistence=True, annotations=NO_FAILBACK, extraConfig=QUICK_SYNC)
    home = hand_to(cluster, "cache-1")[cluster.home]
    cluster.write_keys()
    with lab.powered_off(home.host):
        cluster.write_keys(prefix="late", without=[home.name])
        cluster.wait_observed("cache-1")
        others = [node for node in lab.nodes() if node != home.host]
        in_parallel(lab.power_off, others)
    try:
        cluster.wait_restarted(home)
    finally:
        in_parallel(lab.power_on, others)
    shardwarden.wait_reachable()
    cluster.wait_healthy()
    with cluster.in_use("ioredis"):
        pass
    cluster.assert_no_key_lost()


# Nobody can vote


def crash_unattended(cluster, roles, application):
    """The primary, which is not the home, returns as a replica. Works without the API server."""
    lab.signal_container(roles.primary.pod)
    wait_until(lambda: cluster.member(roles.primary.pod).id != roles.primary.id, "the server has restarted")
    application.wait_writes(150)
    assert not any(cluster.member(member.pod).is_primary for member in roles.members)


def test_nothing_is_promoted_while_shardwarden_is_away_and_one_replica_afterwards(namespace, new_installation):
    warden = new_installation(namespace, replicas=1)
    cluster = install_for(warden, namespace)
    roles = hand_to(cluster, "cache-1")
    cluster.write_keys()
    term = cluster.term()
    with cluster.in_use() as application:
        with warden.stopped():
            application.wait_working()
            crash_unattended(cluster, roles, application)
        cluster.wait_healthy()
    assert (cluster.promotions(), cluster.term()) == (1, term + 1)
    cluster.assert_no_key_lost()


@pytest.mark.variation
@pytest.mark.disruptive
def test_nothing_is_promoted_while_the_api_server_is_away_and_one_replica_afterwards(namespace, shardwarden):
    cluster = namespace.install_replication(annotations=NO_FAILBACK, extraConfig=QUICK_SYNC)
    roles = hand_to(cluster, "cache-1")
    cluster.write_keys()
    term = cluster.term()
    with cluster.in_use() as application:
        with lab.api_server_stopped():
            application.wait_working()
            crash_unattended(cluster, roles, application)
        cluster.wait_healthy()
    assert (eventually(cluster.promotions), cluster.term()) == (1, term + 1)
    cluster.assert_no_key_lost()
    shardwarden.wait_reachable()


@pytest.mark.variation
def test_shardwarden_dies_between_its_vote_and_the_promotion(namespace, new_installation):
    """The replicas deny REPLICAOF NO ONE until the leader that voted is dead."""
    warden = new_installation(namespace)
    cluster = install_for(warden, namespace)
    roles = hand_to(cluster, "cache-1")
    cluster.write_keys()
    term = cluster.term()

    def allow(rule):
        for replica in roles.replicas:
            cluster.call(replica.name, "ACL", "SETUSER", "default", *rule.split())

    with cluster.in_use():
        allow("-replicaof +replicaof|0.0.0.0 +replicaof|127.0.0.1")
        cluster.kill(roles.primary.name)
        vote = wait_until(lambda: (vote := cluster.record()["vote"])["term"] > term and vote, "a replica is elected")
        assert cluster.term() == term
        warden.kill_leader()
        allow("+replicaof")
        cluster.wait_led_by(vote["member"])
    assert cluster.promotions() == 1
    cluster.assert_no_key_lost()


@pytest.mark.variation
@pytest.mark.parametrize("persistence", [True, False], ids=["on disk", "in memory"])
def test_the_home_crashes_while_shardwarden_is_away(namespace, new_installation, persistence):
    """It leads again, as without shardwarden. If it is empty, it wipes its replicas, and that is reported."""
    warden = new_installation(namespace, replicas=1)
    cluster = install_for(warden, namespace, persistence=persistence)
    roles = cluster.wait_led_by(cluster.home)
    early = cluster.write_keys()
    cluster.wait_observed(cluster.home)
    with warden.stopped():
        cluster.kill(cluster.home)
        home = cluster.wait_restarted(roles.primary)
        wait_until(lambda: cluster.assert_whole().primary.id == home.id, "the replicas have synced from the home")
        with cluster.in_use("ioredis"):
            pass
    cluster.wait_led_by(cluster.home)
    assert cluster.missing_keys() == ([] if persistence else list(early))
    if not persistence:
        assert namespace.wait_event("DataLost")["type"] == "Warning"


@pytest.mark.variation
def test_a_new_volume_does_not_pass_for_that_of_the_primary(namespace, new_installation):
    """By the time that shardwarden sees it, it has more keys than the old one."""
    warden = new_installation(namespace, replicas=1)
    cluster = install_gated(namespace, **warden.as_owner())
    cluster.write_keys(count=100)
    claim = f"data-{cluster.home}"
    uid = namespace.get("persistentvolumeclaims", claim)["metadata"]["uid"]
    wait_until(lambda: uid in [one.get("claimUids") for one in cluster.record()["identities"]], "it is on record")
    cluster.scale(0)
    wait_until(lambda: not cluster.pods(), "every pod is gone")
    assert cluster.record()["reign"]["member"] == cluster.home
    namespace.kubectl("delete", "persistentvolumeclaim", claim)
    cluster.scale(3)
    wait_until(lambda: len(cluster.pods()) == 3, "the pods are at the gate")
    with warden.stopped():
        cluster.ungate(cluster.home)
        cluster.call(cluster.home, "MSET", *(f"stray:{n // 2}" for n in range(400)))
    wait_until(lambda: "may have newer keys" in str(cluster.notes("NoGoodReplica")), "it waits for the others")
    cluster.ungate("cache-1", "cache-2")
    cluster.wait_led_by(cluster.home)
    assert cluster.missing_keys() == []
    assert namespace.wait_event("DataLost")["type"] == "Warning"
