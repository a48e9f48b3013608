"""`mode: replication`: the primary crashes, hangs, is cut off or loses power. Keys are counted through the Service."""

import pytest
from replicated import NO_FAILBACK, QUICK_SYNC, hand_to, install_with_home_on

from harness import eventually, lab, variation, wait_until

MIN_REPLICAS = "min-replicas-to-write 1\nmin-replicas-max-lag 2"


def crash(cluster, server):
    cluster.kill(server.name)
    cluster.wait_restarted(server)
    roles = cluster.wait_healthy()
    cluster.assert_no_key_lost()
    return roles


@pytest.mark.parametrize("persistence", [False, variation(True)], ids=["in memory", "on disk"])
def test_the_primary_is_killed_at_home_and_away(namespace, persistence):
    """With Valkey's own sync delay: an empty home that is not fenced wipes its replicas after that."""
    cluster = namespace.install_replication(persistence=persistence, annotations=NO_FAILBACK)
    roles = cluster.wait_led_by(cluster.home)
    cluster.write_keys()
    with cluster.in_use() as application:
        roles = crash(cluster, roles.primary)
        if persistence and roles.primary.name == cluster.home:  # it was back with every write before the vote
            roles = hand_to(cluster, "cache-1")
        assert roles.primary.name != cluster.home
        application.wait_working()

        # As a replica too, the home comes back calling itself primary.
        leader, term = roles.primary, cluster.term()
        roles = crash(cluster, roles[cluster.home])
        assert (roles.primary.id, cluster.term()) == (leader.id, term)
        assert namespace.events("Fence")

        # This one comes back as a replica of the home, which is its own replica.
        roles = crash(cluster, leader)
        assert persistence or roles.primary.name != leader.name
        cluster.annotate(failback=None)
        cluster.wait_led_by(cluster.home)
    cluster.assert_no_key_lost()
    assert len({cluster.call(name, "EXISTS", *cluster.written) for name in cluster.pods()}) == 1


@pytest.mark.variation
def test_the_primary_and_the_home_are_killed_together(namespace):
    """The last copy is on a replica whose configuration names the empty home."""
    cluster = namespace.install_replication(annotations=NO_FAILBACK, extraConfig=QUICK_SYNC)
    roles = hand_to(cluster, "cache-1")
    cluster.write_keys()
    with cluster.in_use():
        with lab.frozen(roles[cluster.home].pod):
            # With the home frozen, only cache-2 can confirm a write. It then has all that the home had confirmed.
            cluster.write_keys(prefix="late", without=[cluster.home])
            cluster.kill("cache-1")
            cluster.kill(cluster.home)
        cluster.wait_led_by("cache-2")
    cluster.assert_no_key_lost()


@pytest.mark.variation
def test_lagging_replicas_are_not_promoted_over_a_primary_that_returns_with_its_log(namespace):
    cluster = namespace.install_replication(persistence=True, annotations=NO_FAILBACK, extraConfig=QUICK_SYNC)
    roles = cluster.wait_led_by(cluster.home)
    first, second = roles.replicas
    cluster.write_keys()
    with lab.narrowed(roles.primary.pod, [first.pod, second.pod]):
        *_, last = cluster.write_keys(6000, "late", size=10_000, without=[first.name, second.name])
        cluster.wait_observed(cluster.home)
        # A crash may cost the last second of writes.
        wait_until(lambda: cluster.call(cluster.home, "OBJECT", "IDLETIME", last) >= 3, "the writes are not recent")
        cluster.kill(cluster.home)
        assert not any(cluster.call(replica.name, "EXISTS", last) for replica in roles.replicas)
        cluster.wait_restarted(roles.primary)
    cluster.wait_led_by(cluster.home)
    assert cluster.promotions(first.name, second.name) == 0
    cluster.assert_no_key_lost()


@pytest.mark.disruptive
@pytest.mark.parametrize(
    ("with_leader", "persistence"),
    [(True, False), variation(True, True), variation(False, False), variation(False, True)],
    ids=["with the leader, in memory", "with the leader, on disk", "alone, in memory", "alone, on disk"],
)
def test_the_primary_loses_power(namespace, shardwarden, with_leader, persistence):
    leader = shardwarden.leader()["spec"]["nodeName"]
    node = leader if with_leader else next(other for other in lab.nodes() if other != leader)
    cluster = install_with_home_on(node, namespace, persistence=persistence, extraConfig=QUICK_SYNC)
    roles = cluster.wait_led_by(cluster.home)
    assert roles.primary.host == node
    cluster.write_keys()
    with cluster.in_use(node=roles.replicas[0].host) as application:
        with lab.powered_off(node):
            successor = cluster.wait_promoted(roles)
            application.wait_working()
            cluster.assert_no_key_lost(without=[cluster.home])
            assert cluster.behind("rw") == [successor.name]
        cluster.wait_led_by(cluster.home)
    cluster.assert_no_key_lost()


@pytest.mark.variation
@pytest.mark.parametrize("what", ["pod", pytest.param("node", marks=pytest.mark.disruptive)])
def test_a_primary_that_was_cut_off_is_fenced_and_follows(namespace, what):
    cluster = namespace.install_replication(annotations=NO_FAILBACK, extraConfig=QUICK_SYNC)
    roles = cluster.wait_led_by(cluster.home)
    old = roles.primary
    cluster.write_keys()
    with cluster.in_use(node=roles.replicas[0].host) as application:
        with lab.partitioned(old.ip if what == "pod" else old.host):
            successor = cluster.wait_promoted(roles)
            application.wait_working()
            assert cluster.takes_writes(old), "without min-replicas-to-write nothing can stop it"
        after = cluster.wait_led_by(successor.name)
    assert after[old.name].id == old.id
    assert namespace.events("Fence")
    assert namespace.wait_event("DataLost")["type"] == "Warning"
    assert cluster.call(old.name, "GET", "probe") is None
    cluster.assert_no_key_lost()


def test_with_min_replicas_to_write_two_servers_never_take_writes(namespace):
    cluster = namespace.install_replication(annotations=NO_FAILBACK, extraConfig=f"{QUICK_SYNC}\n{MIN_REPLICAS}")
    roles = cluster.wait_led_by(cluster.home)
    old = roles.primary
    cluster.write_keys()

    def has_successor():
        """The old primary is asked last, so if both say yes, it took a write after its successor did."""
        writable = [server for server in (*roles.replicas, old) if cluster.takes_writes(server)]
        if len(writable) > 1:
            pytest.fail(f"{writable} all take writes")
        return writable and writable[0] is not old and writable[0]

    with cluster.in_use(node=roles.replicas[0].host) as application:
        with lab.partitioned(old.ip):
            successor = wait_until(has_successor, "a replica takes writes", interval=0.02)
            application.wait_working()
        wait_until(lambda: has_successor() and cluster.member(old.pod).follows(successor), "it follows", interval=0.02)
        cluster.wait_led_by(successor.name)
    cluster.assert_no_key_lost()


def assert_kept_its_role(cluster, roles, term):
    assert cluster.wait_healthy().primary.id == roles.primary.id
    assert (cluster.term(), cluster.promotions()) == (term, 0)
    cluster.assert_no_key_lost()


@pytest.mark.variation
def test_a_primary_that_only_shardwarden_cannot_reach_keeps_its_role(namespace, shardwarden):
    cluster = namespace.install_replication(extraConfig=QUICK_SYNC)
    roles, term = cluster.wait_led_by(cluster.home), cluster.term()
    with lab.separated(roles.primary.pod, shardwarden.pods()):
        wait_until(lambda: cluster.status()["phase"] != "Healthy", "shardwarden misses the primary")
        # First with no write, when the replicas hear only pings: three times `failover-after` of those.
        goal = cluster.member(roles.primary.pod).offset + 15 * len("*1\r\n$4\r\nping\r\n")
        wait_until(lambda: cluster.member(roles.primary.pod).offset >= goal, "the primary has sent 15 pings")
        with cluster.in_use("ioredis") as [application]:
            application.wait_writes(200)
            application.assert_no_write_failed()
    assert_kept_its_role(cluster, roles, term)


BUSY_SCRIPT = "local t = redis.call('TIME')[1]; while redis.call('TIME')[1] - t <= 10 do end; return 'OK'"


@pytest.mark.variation
@pytest.mark.parametrize("command", [("DEBUG", "SLEEP", 10), ("EVAL", BUSY_SCRIPT, 0)], ids=["silent", "in a script"])
def test_a_primary_that_is_busy_for_ten_seconds_keeps_its_role(namespace, command):
    cluster = namespace.install_replication(extraConfig=f"{QUICK_SYNC}\nenable-debug-command yes")
    roles, term = cluster.wait_led_by(cluster.home), cluster.term()
    with cluster.in_use("ioredis"), cluster.connect(roles.primary.ip, timeout=60) as connection:
        assert connection.call(*command) == "OK"
    assert_kept_its_role(cluster, roles, term)


@pytest.mark.variation
def test_with_failover_after_never_only_proof_of_death_promotes(namespace):
    annotations = {"shardwarden.io/failover-after": "never", **NO_FAILBACK}
    cluster = namespace.install_replication(annotations=annotations, extraConfig=QUICK_SYNC)
    roles = cluster.wait_led_by(cluster.home)
    cluster.write_keys()
    with cluster.in_use(node=roles.replicas[0].host) as application:
        with lab.partitioned(roles.primary.ip):
            assert "failover-after" in cluster.wait_note("AwaitingFailover")
            application.wait_writes(300)
            assert cluster.promotions(*(replica.name for replica in roles.replicas)) == 0
        assert cluster.wait_healthy().primary.id == roles.primary.id
        application.wait_working()

        roles = crash(cluster, roles.primary)
        assert roles.primary.name != cluster.home

    # The setting is live, so it can still be lifted during the outage.
    with cluster.in_use(node=roles.replicas[0].host), lab.partitioned(roles.primary.ip):
        cluster.wait_note("AwaitingFailover")
        cluster.annotate(failover_after="5s")
        cluster.wait_promoted(roles)
    eventually(cluster.assert_healthy)
    cluster.assert_no_key_lost()
