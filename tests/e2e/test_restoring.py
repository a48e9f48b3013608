"""The runbook's ways to restore: in place, and from copies of the volumes into another namespace."""

import re
import shutil
from contextlib import ExitStack

import pytest
from example_chart import primaries

from harness import REDIS, api, eventually, lab, run, variation
from harness.files import NO_EXPIRY, all_keys, assert_same_keys, some_keys
from harness.valkey import SLOTS


def install(namespace, mode, shards, **values):
    if mode == "replication":
        return namespace.install_replication(replicas=1, persistence=True, **values)
    return namespace.install(shards=shards, persistence=True, **values)


def send(cluster, commands):
    """To whichever primary takes each, and waits for its replica."""
    for primary in primaries(cluster):
        with cluster.connect(primary.ip, timeout=15) as connection:
            errors = [reply for reply in connection.pipeline(commands) if isinstance(reply, Exception)]
            assert all(str(error).startswith("MOVED") for error in errors), errors
            assert connection.call("WAIT", 1, 10_000) == 1


def fill(cluster):
    cluster.wait_healthy()
    keys = some_keys(1500, range(SLOTS))
    send(
        cluster,
        [("SET", key, value, *(() if at == NO_EXPIRY else ("PXAT", at))) for key, (value, at) in keys.items()],
    )
    return keys


def spoil(cluster, keys):
    names = list(keys)
    send(cluster, [*(("DEL", key) for key in names[:700]), *(("SET", key, "spoilt") for key in names[700:900])])
    cluster.write_keys(50, prefix="later")


def save_files(cluster):
    """Each primary's snapshot, by its name."""
    files = {}
    for primary in primaries(cluster):
        cluster.call(primary.name, "SAVE")
        files[primary.name] = (cluster.data_folder(primary.name) / "dump.rdb").read_bytes()
    return files


def put_file_under_running_member(cluster, name, content, target):
    folder = cluster.data_folder(name)
    cluster.wait_observed(name)
    shutil.rmtree(folder / "appendonlydir", ignore_errors=True)
    (folder / target).write_bytes(content)
    shutil.chown(folder / target, 999, 999)
    cluster.kill(name)


def restore_files(cluster, runbook, files, target="appendonly.aof"):
    terminal = runbook("Restore in place", cluster.namespace, {"target=appendonly.aof": f"target={target}"})
    for shard, content in enumerate(files.values()):
        (terminal.folder / f"cache-{2 * shard}.rdb").write_bytes(content)
    terminal.run("--replicas=0")
    terminal.run_rest()
    cluster.wait_healthy()


@pytest.mark.cures("FileDiscarded")
@pytest.mark.parametrize(
    ("mode", "target", "values"),
    [
        ("replication", "appendonly.aof", {}),
        variation("replication", "dump.rdb", {"appendOnly": False}),
        variation("cluster", "appendonly.aof", {"image": REDIS}),
        variation("cluster", "dump.rdb", {"appendOnly": False}),
    ],
)
def test_files_are_restored_in_place_and_not_under_running_members(namespace, runbook, mode, target, values):
    cluster = install(namespace, mode, shards=2, extraConfig="repl-diskless-sync-delay 3", **values)
    keys = fill(cluster)
    files = save_files(cluster)
    spoil(cluster, keys)
    spoilt, services = all_keys(cluster), [service["spec"]["clusterIP"] for service in namespace.list("services")]

    name, content = next(iter(files.items()))
    put_file_under_running_member(cluster, name, content, target)
    cluster.wait_warning("FileDiscarded", f"{name} started from a file", '"Restore in place"')
    cluster.wait_healthy()
    eventually(lambda: assert_same_keys(all_keys(cluster), spoilt))

    restore_files(cluster, runbook, files, target)
    assert_same_keys(all_keys(cluster), keys)
    assert [service["spec"]["clusterIP"] for service in namespace.list("services")] == services


@pytest.mark.variation
@pytest.mark.parametrize("mode", ["cluster", "replication"])
def test_a_backup_set_is_restored_in_place_twice_and_then_other_files(namespace, runbook, mode):
    backup = {"enabled": True, "schedule": "0 0 29 2 *"}
    cluster = install(namespace, mode, shards=2, backup=backup, extraConfig="repl-diskless-sync-delay 0")
    keys = fill(cluster)
    log = runbook("Back up and restore", namespace).run("kubectl create job")
    names = {"cache-20260131T030000Z": re.search(r"^Made (\S+):", log, re.MULTILINE)[1]}
    for _ in range(2):
        spoil(cluster, keys)
        runbook("Restore in place", namespace, names).run("kubectl delete pvc")
        cluster.wait_healthy()
        assert_same_keys(all_keys(cluster), keys)

    spoil(cluster, keys)
    newer, files = all_keys(cluster), save_files(cluster)
    restore_files(cluster, runbook, files)
    assert_same_keys(all_keys(cluster), newer)


def copy_volume(original, staging, name):
    """As a snapshot and its restore would. Returns the copy's folder."""
    claim = original.namespace.get("persistentvolumeclaims", f"data-{name}")
    volume = api.get("persistentvolumes", claim["spec"]["volumeName"])
    source, copy = lab.disk_of(volume), f"{staging.name}-{name}"
    volume["metadata"] = {"name": copy, "labels": volume["metadata"]["labels"]}
    volume["spec"]["local"]["path"] = f"/var/lib/disks/{copy}"
    volume["spec"]["claimRef"] = {"namespace": staging.name, "name": f"data-{name}"}
    run("cp", "-a", source, lab.disk_of(volume))
    api.create("persistentvolumes", volume)
    staging.create(
        "persistentvolumeclaims", {"metadata": {"name": f"data-{name}"}, "spec": claim["spec"] | {"volumeName": copy}}
    )
    return lab.disk_of(volume)


def history_of(cluster):
    """What any contact with a copy would change."""
    return {
        member.name: (member.is_primary, member.info["sync_full"], member.info["sync_partial_ok"])
        + (member.info.get("cluster_current_epoch"), member.info.get("cluster_stats_messages_meet_received"))
        for member in cluster.topology().members
    }


def handle_on(original, staging):
    if hasattr(original, "home"):
        return staging.replication(replicas=original.replicas)
    return staging.cluster("cache", original.shards, original.replicas)


@pytest.mark.variation
@pytest.mark.parametrize(
    ("mode", "way"), [("cluster", "fenced"), ("cluster", "without-nodes-conf"), ("replication", "as-they-are")]
)
def test_copies_of_the_volumes_become_a_cluster_of_their_own(new_namespace, shardwarden, runbook, mode, way):
    namespace, staging = new_namespace(), new_namespace()
    original = install(namespace, mode, shards=3)
    keys = fill(original)
    for member in original.topology().members:
        folder = copy_volume(original, staging, member.name)
        if way == "without-nodes-conf":
            run("find", folder, "-mindepth", "1", *(("-name", "nodes.conf") if member.is_primary else ()), "-delete")
    spoil(original, keys)
    before, spoilt = history_of(original), all_keys(original)

    with ExitStack() as policy:
        # The lab enforces no NetworkPolicy, so this drops what the runbook's would.
        pods = list(original.pods().values())
        for pod in pods if way == "fenced" else ():
            policy.enter_context(lab.secluded(pod, pods + shardwarden.pods()))
        copy = handle_on(original, staging)
        runbook("Restore volumes into another namespace", namespace, {"staging": staging.name}).run_rest()
        copy.wait_healthy()
        assert_same_keys(all_keys(copy), keys)

        shard = getattr(copy.topology(), "shards", [copy.topology()])[0]
        copy.write_keys(100, prefix="copy")
        copy.wait_observed(shard.primary.name)
        copy.kill(shard.primary.name)
        staging.wait_event("Promote" if mode == "replication" else "FastFailover")
        copy.wait_healthy()
        copy.assert_no_key_lost()

        original.wait_healthy()
        assert history_of(original) == before
        assert_same_keys(all_keys(original), spoilt)
        assert not namespace.events("MemberCopied") + staging.events("FileDiscarded")
