"""Keys that take longer to arrive than MIGRATE waits. A held target stands in for hundreds of megabytes."""

from harness import REDIS, key_slot, lab, wait_until
from harness.valkey import SLOTS

FIRST_TIMEOUT_SECONDS = 3
TAG = next(f"{{{n}}}" for n in range(100) if key_slot(str(n)) > SLOTS // 2)


def held_clients(cluster, name, command):
    """Those that a pause holds with this command."""
    lines = cluster.call(name, "CLIENT", "LIST").splitlines()
    clients = [dict(field.split("=", 1) for field in line.split()) for line in lines]
    return [client for client in clients if client["cmd"] == command and "b" in client["flags"]]


def scale_up_to_the_first_migrate(cluster):
    """Returns the source, which is paused with a MIGRATE in hand, and the target."""
    [source] = cluster.wait_healthy().primaries
    cluster.write_keys(20, prefix=TAG, size=100)
    cluster.call(source.name, "CLIENT", "PAUSE", 300_000, "WRITE")
    cluster.scale(2)
    wait_until(lambda: held_clients(cluster, source.name, "migrate"), "the source is told to send keys", interval=0.02)
    [target] = [member for name in ("cache-2", "cache-3") if (member := cluster.member(name)).node.is_migrating]
    return source, target


def count_keys(cluster):
    return sum(cluster.call(primary.name, "DBSIZE") for primary in cluster.topology().primaries)


def test_a_key_that_arrived_after_the_timeout_stays_deleted(namespace):
    cluster = namespace.install(shards=1, image=REDIS)
    source, target = scale_up_to_the_first_migrate(cluster)
    deleted, changed = f"{TAG}:3", f"{TAG}:4"
    # A target that is busy with a large key has accepted the source's connection. One key ahead opens that.
    one_key = ("MIGRATE", target.ip, 6379, f"{TAG}:0", 0, 10_000)
    with cluster.connect(source.ip) as client:
        assert client.pipeline([("CLIENT", "UNPAUSE"), one_key, ("CLIENT", "PAUSE", 300_000, "WRITE")]) == ["OK"] * 3
    with lab.frozen(target.pod), cluster.connect(source.ip, timeout=60) as client:
        client.call("CLIENT", "UNPAUSE")
        # These wait behind the MIGRATE, and so run the moment that it has failed.
        assert client.pipeline([("DEL", deleted), ("SET", changed, "new")]) == [1, "OK"]
    del cluster.written[deleted]
    cluster.written[changed] = "new"
    assert "IOERR" in namespace.wait_event("MoveFailed")["message"]
    cluster.wait_even()
    cluster.assert_no_key_lost()
    assert count_keys(cluster) == len(cluster.written)


def test_a_key_that_needs_longer_than_the_first_timeout_moves(namespace):
    cluster = namespace.install(shards=1, image=REDIS)
    source, target = scale_up_to_the_first_migrate(cluster)
    cluster.call(target.name, "CLIENT", "PAUSE", 300_000, "WRITE")
    cluster.call(source.name, "CLIENT", "UNPAUSE")
    wait_until(
        lambda: any(
            int(client["idle"]) > FIRST_TIMEOUT_SECONDS + 1
            for client in held_clients(cluster, target.name, "restore-asking")
        ),
        "the source waits longer for the target",
    )
    cluster.call(target.name, "CLIENT", "UNPAUSE")
    cluster.wait_even()
    cluster.assert_no_key_lost()
    assert count_keys(cluster) == len(cluster.written)


def test_a_failover_does_not_wait_for_a_migrate(namespace):
    """With two shards, Valkey holds no election of its own."""
    cluster = namespace.install(shards=2, image=REDIS)
    shards = cluster.wait_healthy().shards
    cluster.write_keys(2000)
    for shard in shards:
        cluster.call(shard.primary.name, "CLIENT", "PAUSE", 300_000, "WRITE")
    cluster.scale(3)

    def held_migrates(shard):
        return [client["id"] for client in held_clients(cluster, shard.primary.name, "migrate")]

    [source] = wait_until(lambda: list(filter(held_migrates, shards)), "a source is told to send keys", interval=0.02)
    [other] = [shard for shard in shards if shard is not source]
    held = held_migrates(source)
    cluster.kill(other.primary.name)
    cluster.wait_promoted(other)
    assert held_migrates(source) == held
    cluster.call(source.primary.name, "CLIENT", "UNPAUSE")
    cluster.wait_even()
    cluster.assert_no_key_lost()
    assert count_keys(cluster) == len(cluster.written)
