"""A new cluster forms around the RDB files that its members start with, and keeps every key and expiry."""

import re

import pytest

from harness import REDIS, ROOT, eventually, key_slot, run, wait_until
from harness.files import all_keys, assert_same_keys, install_with_files, keys_of, some_keys
from harness.valkey import SLOTS

QUICK_SYNC = "repl-diskless-sync-delay 0"
SLOW_LOADING = "key-load-delay 5000\nloading-process-events-interval-bytes 1024"


def parts(count, keys_each=1500):
    """The files of a cluster with so many shards. They are sparse: most slots have no key."""
    return [some_keys(keys_each, range(SLOTS * i // count, SLOTS * (i + 1) // count)) for i in range(count)]


def merged(files):
    return {key: entry for keys in files.values() for key, entry in keys.items()}


def assert_restored(cluster, keys, later_ms=0):
    topology = cluster.wait_even()
    eventually(lambda: assert_same_keys(all_keys(cluster), keys, later_ms))
    for member in topology.members:
        shard = int(member.name.removeprefix("cache-")) // (cluster.replicas + 1)
        assert member.labels["valkey.io/shard-index"] == str(shard)
    cluster.assert_placed(topology)
    assert not cluster.namespace.events("DataLost") + cluster.namespace.events("MoveFailed")
    return topology


def assert_untouched(cluster, files):
    for name, keys in files.items():
        cluster.wait_observed(name)
        member = cluster.member(name)
        assert (len(member.view), cluster.call(name, "DBSIZE")) == (1, len(keys))
        assert member.node.slots == {key_slot(key) for key in keys}


def follow_the_docs(namespace, words):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/restoring.md").read_text(), re.DOTALL)
    [commands] = [block for block in blocks if words in block]
    run("bash", "-e", "-o", "pipefail", "-c", commands.replace("kubectl ", f"kubectl -n {namespace.name} "))


@pytest.mark.cures("FilesOverlap")
def test_late_and_overlapping_files_are_waited_for_and_lose_nothing(namespace):
    """Three files for two shards: two in the first, and the third twice in the second."""
    first, second, third = parts(3)
    files = {"cache-0": first, "cache-1": second, "cache-2": third, "cache-3": third}
    cluster = install_with_files(namespace, files, shards=2, gated=True, extraConfig=QUICK_SYNC)
    cluster.ungate("cache-0", "cache-1", "cache-2")
    wait_until(lambda: "answer first: cache-3" in cluster.wait_note("AwaitingMembers"), "only cache-3 is awaited")
    assert_untouched(cluster, {name: keys for name, keys in files.items() if name != "cache-3"})

    cluster.ungate("cache-3")
    lowest = min(map(key_slot, third))
    cluster.wait_warning("FilesOverlap", "cache-2 and cache-3", f"slots {lowest}", "FLUSHALL and then CLUSTER RESET")
    assert_untouched(cluster, files)
    assert cluster.status()["phase"] == "Forming"

    follow_the_docs(namespace, "flushall")
    topology = assert_restored(cluster, merged(files))
    assert sum(len(primary.node.ranges) for primary in topology.primaries) <= 6


@pytest.mark.variation
@pytest.mark.cures("FilesOverlap")
def test_files_that_share_some_slots_keep_the_rest(namespace):
    kept, other = some_keys(2000, range(9000), "kept"), some_keys(2000, range(8000, SLOTS), "other")
    files = {"cache-0": kept, "cache-2": other}
    cluster = install_with_files(namespace, files, shards=2, persistence=True, extraConfig=QUICK_SYNC)
    cluster.wait_warning("FilesOverlap", "cache-0 and cache-2", "CLUSTER DELSLOTS")
    assert_untouched(cluster, files)
    follow_the_docs(namespace, "FLUSHSLOT")
    taken = set(map(key_slot, kept))
    assert_restored(cluster, kept | {key: entry for key, entry in other.items() if key_slot(key) not in taken})


SHAPES = {
    "a-file-a-shard": ({0: 0, 2: 1, 4: 2}, 3, {"persistence": True}),
    "on-second-members-of-redis": ({1: 2, 3: 0, 5: 1}, 3, {"image": REDIS}),
    "fewer-files-than-shards": ({0: 0, 2: 1}, 3, {"password": "s3cret"}),
    "one-file": ({3: 0}, 3, {}),
    "more-files-than-shards-of-redis": ({0: 0, 1: 1, 2: 2}, 2, {"image": REDIS, "persistence": True}),
    "ordered": ({0: 0, 3: 1}, 2, {"podManagementPolicy": "OrderedReady", "readinessProbe": "tcp"}),
}


@pytest.mark.variation
@pytest.mark.parametrize("shape", SHAPES)
def test_forms_around_files(namespace, shape):
    places, shards, values = SHAPES[shape]
    contents = parts(len(places))
    files = {f"cache-{ordinal}": contents[index] for ordinal, index in places.items()}
    cluster = install_with_files(namespace, files, shards, extraConfig=QUICK_SYNC, **values)
    cluster.access["password"] = values.get("password")
    moves_by_key = values.get("image") == REDIS and len(files) != shards
    topology = assert_restored(cluster, merged(files), later_ms=5000 if moves_by_key else 0)
    assert sum(len(primary.node.ranges) for primary in topology.primaries) <= 3 * shards
    assert not namespace.events("MoveSlots") or len(files) != shards


@pytest.mark.variation
def test_an_empty_file_and_one_that_loads_slowly(namespace):
    first, _, third = parts(3, keys_each=3000)
    files = {"cache-0": dict(list(first.items())[:20]), "cache-2": {}, "cache-5": third}
    cluster = install_with_files(namespace, files, extraConfig=f"{QUICK_SYNC}\n{SLOW_LOADING}")
    wait_until(
        lambda: ("cache-5", "loading") in [(m["pod"], m["state"]) for m in cluster.status()["members"]], "it loads"
    )
    eventually(lambda: cluster.configure("key-load-delay", 0, [f"cache-{n}" for n in range(5)]))
    assert_restored(cluster, merged(files))
    assert not namespace.events("FormingStalled")


@pytest.mark.variation
def test_a_file_that_comes_after_the_forming_is_left_alone(namespace):
    first, late = parts(2)
    cluster = install_with_files(namespace, {"cache-0": first, "cache-2": late}, shards=1, extraConfig=QUICK_SYNC)
    assert_restored(cluster, first)
    cluster.scale(2)
    cluster.wait_warning("ForeignNode", "cache-2", "Restore in place")
    assert_untouched(cluster, {"cache-2": late})


@pytest.mark.variation
def test_files_whose_slots_interleave(namespace):
    """Thousands of ranges, which no sharing out can mend."""
    files = {f"cache-{2 * i}": some_keys(6000, range(i, SLOTS, 2)) for i in range(2)}
    cluster = install_with_files(namespace, files, extraConfig=QUICK_SYNC)
    topology = assert_restored(cluster, merged(files))
    assert sum(len(primary.node.ranges) for primary in topology.primaries) > 3000


@pytest.mark.variation
@pytest.mark.parametrize("holders", [[0], [0, 1, 2], [2]], ids=str)
@pytest.mark.parametrize("persistence", [False, True], ids=["snapshot", "log"])
def test_a_primary_with_replicas_keeps_its_file(namespace, holders, persistence):
    keys = some_keys(2000, range(SLOTS))
    files = {f"cache-{ordinal}": keys for ordinal in holders}
    cluster = install_with_files(namespace, files, 1, 2, mode="replication", persistence=persistence)
    cluster.wait_led_by("cache-0")
    eventually(lambda: assert_same_keys(all_keys(cluster), keys))
    assert not namespace.events("DataLost")


@pytest.mark.variation
def test_a_replica_that_is_late_keeps_its_file(namespace):
    keys = some_keys(2000, range(SLOTS))
    cluster = install_with_files(namespace, {"cache-1": keys}, 1, 2, gated=True, mode="replication")
    cluster.ungate("cache-0")
    wait_until(lambda: cluster.behind("rw") == ["cache-0"], "the empty home is the primary")
    cluster.ungate("cache-1")
    cluster.wait_warning("NoGoodReplica", "cache-2 may have newer keys than cache-1")
    assert_same_keys(keys_of(cluster, "cache-1"), keys)
    assert not cluster.takes_writes(cluster.member("cache-0"))
    cluster.ungate("cache-2")
    cluster.wait_led_by("cache-0")
    eventually(lambda: assert_same_keys(all_keys(cluster), keys))
