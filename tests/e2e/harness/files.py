"""Members that start with an RDB file, and the comparison of every key with its expiry."""

import base64
import itertools
import struct

from .cluster import BATCH
from .valkey import key_slot

NO_EXPIRY = -1
FAR_AHEAD_MS = 4_000_000_000_000
# A server with an append-only file ignores dump.rdb, but takes an RDB file for the start of its log.
PUT_FILE = """
[ "$APPEND_ONLY" = yes ] && name=appendonly.aof || name=dump.rdb
if [ -e "/files/$POD_NAME" ] && [ -z "$(ls /data)" ]; then cp "/files/$POD_NAME" "/data/$name"; fi
"""


def some_keys(count, slots, prefix="key"):
    """Keys in these slots, each with its value and its expiry. One in three expires."""
    numbers = itertools.islice((n for n in itertools.count() if key_slot(f"{prefix}:{n}") in slots), count)
    return {f"{prefix}:{n}": (f"{prefix}-{n}", NO_EXPIRY if n % 3 else FAR_AHEAD_MS + 10_000 * n) for n in numbers}


def rdb_file(keys):
    """In version 9 of the format, which every engine loads. A checksum of 0 is not checked."""

    def text(string):
        assert len(string) < 64
        return bytes([len(string)]) + string.encode()

    entries = (
        (b"" if expiry == NO_EXPIRY else b"\xfc" + struct.pack("<q", expiry)) + b"\0" + text(key) + text(value)
        for key, (value, expiry) in keys.items()
    )
    return b"REDIS0009\xfe\0" + b"".join(entries) + b"\xff" + bytes(8)


def install_with_files(namespace, files, shards=3, replicas=1, gated=False, **values):
    """As Namespace.install. `files` has the keys of some pods. With `gated`, all pods wait for Cluster.ungate."""
    objects = namespace.render("cache", shards, replicas, **values)
    contents = {name: base64.b64encode(rdb_file(keys)).decode() for name, keys in files.items()}
    namespace.create("configmaps", {"metadata": {"name": "files"}, "binaryData": contents})
    pod = objects["StatefulSet"]["spec"]["template"]["spec"]
    server = pod["containers"][0]
    pod["volumes"].append({"name": "files", "configMap": {"name": "files"}})
    server["volumeMounts"].append({"name": "files", "mountPath": "/files"})
    server["command"] = ["sh", "-c", PUT_FILE + 'exec "$@"', "sh", *server["command"]]
    pod["schedulingGates"] = [{"name": "lab.test/gate"}] if gated else []
    namespace.apply(list(objects.values()))
    if values.get("mode") == "replication":
        return namespace.replication("cache", replicas)
    return namespace.cluster("cache", shards, replicas)


def keys_of(cluster, name):
    """All that one server has, as `some_keys` gives it. It may be a replica."""
    with cluster.connect(cluster.pod(name)["status"]["podIP"], timeout=15) as connection:
        connection.pipeline([("READONLY",)])
        keys, found = connection.call("KEYS", "*"), {}
        for start in range(0, len(keys), BATCH):
            batch = keys[start : start + BATCH]
            values = connection.pipeline([("GET", key) for key in batch])
            expiries = connection.pipeline([("PEXPIRETIME", key) for key in batch])
            found |= dict(zip(batch, zip(values, expiries, strict=True), strict=True))
        return found


def all_keys(cluster):
    """Those of every primary. No key is on two, and every replica has just what its primary has."""
    topology, found = cluster.topology(), {}
    for shard in getattr(topology, "shards", [topology]):
        keys = keys_of(cluster, shard.primary.name)
        assert not found.keys() & keys.keys()
        for replica in shard.replicas:
            assert_same_keys(keys_of(cluster, replica.name), keys)
        found |= keys
    return found


def assert_same_keys(found, expected, later_ms=0):
    """An expiry may be up to `later_ms` later: MIGRATE sends the time that a key has left."""

    def is_same(key):
        if key not in found or key not in expected or expected[key][1] == NO_EXPIRY:
            return found.get(key) == expected.get(key)
        return found[key][0] == expected[key][0] and 0 <= found[key][1] - expected[key][1] <= later_ms

    wrong = sorted(key for key in found.keys() | expected.keys() if not is_same(key))
    examples = [(key, found.get(key), expected.get(key)) for key in wrong[:3]]
    assert not wrong, f"{len(wrong)} keys differ, of {len(found)} found and {len(expected)} expected: {examples}"
