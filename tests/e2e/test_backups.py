"""The example chart's backups, and the releases that start from them."""

import re
import secrets
import shutil

import pytest
from example_chart import RESTRICTED, install, primaries, replicas

from harness import REDIS, CommandError, api, eventually, key_slot, lab, run, variation, wait_until

MODES = [variation("cluster"), variation("replication")]
# The tests start each run themselves.
BACKUP = {"enabled": True, "schedule": "0 0 29 2 *", "retries": 0}
READ = {
    "string": lambda key: ("GET", key),
    "list": lambda key: ("LRANGE", key, 0, -1),
    "hash": lambda key: ("HGETALL", key),
    "set": lambda key: ("SMEMBERS", key),
    "zset": lambda key: ("ZRANGE", key, 0, -1, "WITHSCORES"),
    "stream": lambda key: ("XRANGE", key, "-", "+"),
}


@pytest.fixture
def debian_image(tmp_path):
    """The official image has dash, mawk and GNU's tools where the lab's has BusyBox."""
    tools = (
        "sh mawk basename cat cut date dd grep head ln mkdir mv rm sed seq sha256sum sort sync tail tee timeout tr wc"
    )
    lab.command("rootfs", tmp_path / "image", "valkey-server", "valkey-cli", *tools.split())
    (tmp_path / "image/usr/local/bin/awk").symlink_to("mawk")
    tag = f"9-debian-{secrets.token_hex(3)}"
    lab.command("image", f"lab.test/valkey:{tag}", tmp_path / "image")
    return {"repository": "lab.test/valkey", "tag": tag}


def fill(cluster):
    """Keys of each type, a third of them with an expiry. One makes its file larger than a piece of the transfer."""
    keys = list(cluster.write_keys(900))
    commands = [
        ("SET", "large", secrets.token_urlsafe(8 << 20)),
        ("RPUSH", "list", "a", "b\r\n", "\0"),
        ("HSET", "hash", "field", "value"),
        ("SADD", "set", 1, 2, 3),
        ("ZADD", "zset", 1.5, "one"),
        ("XADD", "stream", "*", "field", "value"),
        *(("EXPIRE", key, 10_000 + number) for number, key in enumerate(["hash", *keys[::3]])),
    ]
    for primary in primaries(cluster):
        with cluster.connect(primary.ip, timeout=15) as connection:
            errors = [reply for reply in connection.pipeline(commands) if isinstance(reply, Exception)]
            assert all(str(error).startswith("MOVED") for error in errors), errors


def contents(cluster):
    """Each key's value and time of expiry."""
    found = {}
    for primary in primaries(cluster):
        with cluster.connect(primary.ip, timeout=15) as connection:
            keys = connection.call("KEYS", "*")
            kinds = connection.pipeline([("TYPE", key) for key in keys])
            values = connection.pipeline([READ[kind](key) for key, kind in zip(keys, kinds, strict=True)])
            expiries = connection.pipeline([("PEXPIRETIME", key) for key in keys])
        assert not found.keys() & keys
        found |= zip(keys, zip(values, expiries, strict=True), strict=True)
    return found


def assert_holds(cluster, expected, slack_ms=0):
    def is_same(one, other):
        return one and other and one[0] == other[0] and 0 <= one[1] - other[1] <= slack_ms

    found = contents(cluster)
    differing = [key for key in found.keys() | expected.keys() if not is_same(found.get(key), expected.get(key))]
    assert not differing, f"{len(differing)} of {len(expected)} keys differ, such as {differing[:5]}"


def start_backup(namespace):
    name = f"backup-{secrets.token_hex(3)}"
    namespace.kubectl("create", "job", name, "--from=cronjob/cache-backup")
    return name


def outcome(namespace, job):
    """Waits for the Job's end. Returns whether it succeeded, and its log."""

    def ending():
        conditions = namespace.get("jobs", job)["status"].get("conditions", [])
        return {condition["type"] for condition in conditions} & {"Complete", "Failed"}

    succeeded = "Complete" in wait_until(ending, f"{job} has ended", 180)
    return succeeded, namespace.kubectl("logs", "--tail=-1", "-l", f"job-name={job}")


def back_up(namespace):
    succeeded, log = outcome(namespace, start_backup(namespace))
    assert succeeded, log
    return re.search(r"^Made (\S+):", log, re.MULTILINE)[1]


def assert_fails(namespace, job, words):
    succeeded, log = outcome(namespace, job)
    assert not succeeded and words in log, log


def claim_folder(namespace):
    volume = api.get("persistentvolumes", namespace.get("persistentvolumeclaims", "cache-backup")["spec"]["volumeName"])
    return lab.disk_of(volume)


def on_claim(namespace):
    return sorted(path.name for path in claim_folder(namespace).iterdir())


def restore_job(namespace):
    [job] = namespace.list("jobs", "app.kubernetes.io/name=valkey-cluster-restore")
    return job["metadata"]["name"]


def stalled_backup(cluster):
    """Starts a run whose copy of one replica does not begin. Returns the Job, and a function that lets it begin."""
    name = replicas(cluster)[0].name
    cluster.configure("repl-diskless-sync-delay", 600, [name])
    job = start_backup(cluster.namespace)
    wait_until(lambda: cluster.info(name)["connected_slaves"] == "1", "the backup waits for its file")
    return job, lambda: cluster.configure("repl-diskless-sync-delay", 0, [name])


@pytest.mark.parametrize("mode", ["cluster", variation("replication")])
def test_the_runbook_backs_up_destroys_and_restores(new_namespace, runbook, mode):
    namespace = new_namespace(RESTRICTED)
    cluster = install(namespace, mode, shards=2, persistence=True, password="s3cret", networkPolicy={"enabled": True})
    cluster.wait_healthy()
    fill(cluster)
    saved, pods = contents(cluster), cluster.uids()
    assert len(saved) == 906 and sum(expiry > 0 for _, expiry in saved.values()) == 301

    def syncs():
        return {member.name: int(cluster.info(member.name)["sync_full"]) for member in cluster.topology().members}

    before, section = syncs(), runbook("Back up and restore", namespace)
    section.run("backup.enabled")
    assert f"906 keys in {cluster.shards} files" in section.run("create job")
    assert {name for name, count in syncs().items() if count > before[name]} == {r.name for r in replicas(cluster)}
    assert cluster.uids() == pods
    assert {member["pod"] for member in cluster.status()["members"]} == set(pods)
    cluster.write_keys(50, "too-late")

    section.run("helm uninstall")
    assert [claim["metadata"]["name"] for claim in namespace.list("persistentvolumeclaims")] == ["cache-backup"]
    section.run("restore.set")
    cluster.wait_healthy()
    assert_holds(cluster, saved)
    assert "Serving cache-" in section.run("valkey-cluster-restore")


@pytest.mark.parametrize("mode", MODES)
def test_a_failed_backup_is_no_set_and_pushes_none_out(namespace, mode):
    cluster = install(namespace, mode, shards=2, backup=BACKUP | {"keep": 2})
    cluster.wait_healthy()
    cluster.write_keys()
    sets = [back_up(namespace) for _ in range(3)][1:]
    assert on_claim(namespace) == sets

    with lab.frozen(replicas(cluster)[-1].pod):
        assert_fails(namespace, start_backup(namespace), "has no replica that is in sync")
    assert on_claim(namespace) == sets
    cluster.wait_healthy()

    job, resume = stalled_backup(cluster)
    [pod] = namespace.list("pods", f"job-name={job}")
    assert "shardwarden.io/cluster" not in pod["metadata"]["labels"]
    assert pod["metadata"]["name"] not in str([namespace.list("endpointslices"), cluster.record()])
    cluster.wait_healthy()
    eventually(lambda: lab.signal_container(namespace.get("pods", pod["metadata"]["name"])))
    assert_fails(namespace, job, "Taking shard")
    resume()
    assert on_claim(namespace) == [f".cache.partial.{pod['metadata']['name']}", *sets]

    job, resume = stalled_backup(cluster)
    for replica in replicas(cluster):
        cluster.call(replica.name, "CLIENT", "KILL", "TYPE", "replica")
    assert_fails(namespace, job, "could not be copied")
    resume()
    assert on_claim(namespace) == sets

    for primary in primaries(cluster):
        cluster.call(primary.name, "FLUSHALL")
    empty = [back_up(namespace) for _ in range(2)]
    assert on_claim(namespace) == [sets[-1], *empty]


@pytest.mark.variation
def test_no_set_is_made_while_slots_move(namespace):
    cluster = install(namespace, "cluster", shards=2, backup=BACKUP)
    source, target = (shard.primary for shard in cluster.wait_healthy().shards)
    cluster.write_keys()
    slot = min(source.node.slots - set(map(key_slot, cluster.written)))
    cluster.annotate(manage="observe")
    wait_until(lambda: cluster.record()["manage"] == "observe", "it only observes")

    cluster.call(source.name, "CLUSTER", "SETSLOT", slot, "MIGRATING", target.id)
    assert_fails(namespace, start_backup(namespace), "Slots are moving")
    cluster.call(source.name, "CLUSTER", "SETSLOT", slot, "STABLE")

    job, resume = stalled_backup(cluster)
    cluster.call(source.name, "CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", slot, slot, "NODE", target.id)
    wait_until(lambda: slot in cluster.member(target.name).node.slots, "the slot has moved")
    wait_until(lambda: not cluster.running_slot_jobs(source.name), "the move has ended")
    resume()
    assert_fails(namespace, job, "Slots moved")
    assert on_claim(namespace) == []
    assert [back_up(namespace)] == on_claim(namespace)


@pytest.mark.variation
def test_the_claim_is_bound_at_once_and_the_schedule_runs(namespace):
    cluster = install(namespace, "cluster", replicas=0, backup=BACKUP | {"schedule": "* * * * *"})
    wait_until(lambda: namespace.get("persistentvolumeclaims", "cache-backup")["status"]["phase"] == "Bound", "bound")
    cluster.wait_healthy()
    cluster.write_keys(10)
    wait_until(
        lambda: "10\n" in [path.read_text() for path in claim_folder(namespace).glob("cache-*/KEYS")],
        "a set has the keys of the shard without replicas",
        180,
    )


@pytest.mark.variation
def test_latest_is_the_newest_set_of_the_release_with_keys_even_without_replicas(namespace):
    original = install(namespace, "cluster", replicas=0, backup=BACKUP)
    original.wait_healthy()
    original.write_keys(10)
    saved, name = contents(original), back_up(namespace)
    original.call("cache-0", "FLUSHALL")
    back_up(namespace)
    namespace.uninstall(original)
    foreign = shutil.copytree(claim_folder(namespace) / name, claim_folder(namespace) / "other-29990101T000000Z")
    (foreign / "shard-0.rdb").write_text("not to be read")

    cluster = install(namespace, "cluster", replicas=0, restore={"set": "latest"})
    cluster.wait_healthy()
    assert_holds(cluster, saved)
    namespace.uninstall(cluster)

    install(namespace, "cluster", "third", replicas=0, restore={"set": "latest", "claim": "cache-backup"})
    assert_fails(namespace, restore_job(namespace), "has sets of several other releases")


@pytest.mark.variation
def test_redis_in_order_with_a_job_that_is_interrupted(namespace):
    values = {"image": REDIS, "podManagementPolicy": "OrderedReady", "appendOnly": True, "password": "s3cret"}
    original = install(namespace, "cluster", shards=2, backup=BACKUP, **values)
    original.wait_healthy()
    fill(original)
    saved, name = contents(original), back_up(namespace)
    namespace.uninstall(original)

    copy = install(namespace, "cluster", "copy", shards=3, restore={"set": name, "claim": "cache-backup"}, **values)
    wait_until(lambda: copy.pod("copy-0")["status"]["phase"] == "Running", "the first file has arrived")
    namespace.kubectl("delete", "pods", "-l", "app.kubernetes.io/name=valkey-cluster-restore")
    copy.wait_even()
    # MIGRATE sends the time that a key has left.
    assert_holds(copy, saved, slack_ms=5000)


@pytest.mark.parametrize("mode", MODES)
def test_a_release_is_restored_only_once(namespace, mode, debian_image):
    original = install(namespace, mode, shards=2, backup=BACKUP, image=debian_image)
    original.wait_healthy()
    fill(original)
    saved, name = contents(original), back_up(namespace)
    namespace.uninstall(original)

    restore = {"set": name, "claim": "cache-backup"}
    copy = install(namespace, mode, "copy", shards=3, restore=restore, image=debian_image)
    copy.wait_even() if mode == "cluster" else copy.wait_healthy()
    assert_holds(copy, saved)

    # Every pod is new and empty, with the Job most likely still there to be asked.
    namespace.kubectl("scale", "statefulset/copy", "--replicas=0")
    wait_until(lambda: not copy.pods(), "it has stopped")
    copy.scale(3 if mode == "cluster" else 2)
    copy.wait_healthy(180)
    assert contents(copy) == {}

    assert outcome(namespace, restore_job(namespace))[0]
    pods = copy.uids()
    with pytest.raises(CommandError, match="only starts a new release"):
        namespace.upgrade("copy", restore={"set": "latest"})
    copy.write_keys(100, "new")
    copy.shards, copy.replicas = (4, 1) if mode == "cluster" else (1, 2)
    namespace.upgrade("copy", shards=copy.shards, replicasPerShard=copy.replicas)
    copy.wait_healthy()
    assert contents(copy).keys() == copy.written.keys()
    assert pods.items() <= copy.uids().items()


@pytest.mark.parametrize("mode", MODES)
def test_a_set_that_cannot_be_used_is_named_and_starts_nothing(namespace, mode):
    original = install(namespace, mode, persistence=True, backup=BACKUP)
    original.wait_healthy()
    fill(original)
    saved, name = contents(original), back_up(namespace)
    namespace.uninstall(original)

    good = claim_folder(namespace) / name
    flipped, cut, wide = (shutil.copytree(good, good.with_name(each)) for each in ("flipped", "cut", "wide"))
    data = (good / "shard-0.rdb").read_bytes()
    (flipped / "shard-0.rdb").write_bytes(data[:5000] + bytes([data[5000] ^ 1]) + data[5001:])
    (cut / "shard-0.rdb").write_bytes(data[:5000])
    (wide / "shard-1.rdb").write_bytes(data)
    for folder in (cut, wide):
        (folder / "SHA256SUMS").write_text(run("sh", "-c", 'cd "$0" && sha256sum shard-* KEYS', folder))

    with pytest.raises(CommandError, match="has no claim elsewhere"):
        install(namespace, mode, restore={"set": name, "claim": "elsewhere"})

    on_old_volumes = install(namespace, mode, persistence=True, restore={"set": name})

    def refuses_its_volume(pod):
        [status] = on_old_volumes.pod(pod)["status"]["initContainerStatuses"]
        assert "already has data" in status["lastState"]["terminated"]["message"]

    for pod in ("cache-0", "cache-1"):
        eventually(lambda pod=pod: refuses_its_volume(pod))
    namespace.uninstall(on_old_volumes)
    namespace.kubectl("delete", "pvc", "-l", "app.kubernetes.io/instance=cache")

    cluster = install(namespace, mode, persistence=True, restore={"set": "misspelt"})
    assert_fails(namespace, restore_job(namespace), f"has no set misspelt. It has: {name}")
    for bad, words in {
        "flipped": "is damaged: shard-0.rdb: FAILED",
        "cut": "shard-0.rdb cannot be read",
        "wide": "has 2 shards, and this release has 1",
    }.items():
        namespace.upgrade("cache", restore={"set": bad})
        assert_fails(namespace, restore_job(namespace), words)
    assert [pod["status"]["phase"] for pod in cluster.pods().values()] == ["Pending", "Pending"]

    namespace.upgrade("cache", restore={"set": name})
    cluster.wait_healthy()
    assert_holds(cluster, saved)

    # The keys are in the append-only files, and not only in memory.
    namespace.kubectl("scale", "statefulset/cache", "--replicas=0")
    wait_until(lambda: not cluster.pods(), "it has stopped")
    namespace.kubectl("scale", "statefulset/cache", "--replicas=2")
    cluster.wait_healthy()
    assert_holds(cluster, saved)
