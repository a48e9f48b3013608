"""Watches that the keys of each shard stay on two servers, and its members on nodes of their own."""

import threading
from contextlib import contextmanager, suppress

from harness.kube import is_terminating
from harness.valkey import parse_info


def holders(cluster, pods, slots):
    """For each slot, the servers that have keys in it: by address, what they say of their replication."""
    found = {slot: {} for slot in slots}
    for pod in pods:
        with suppress(OSError, KeyError), cluster.connect(pod["status"]["podIP"]) as connection:
            questions = [("INFO", "replication"), *(("CLUSTER", "COUNTKEYSINSLOT", slot) for slot in slots)]
            info, *counts = connection.pipeline(questions)
            for slot, count in zip(slots, counts, strict=True):
                if isinstance(count, int) and count > 0:
                    found[slot][pod["status"]["podIP"]] = parse_info(info)
    return found


def is_synced(info, servers):
    """After a handover each replica dials again, and goes on where it was. One that has restarted never had a link."""
    return info["role"] == "master" or (
        info["master_host"] in servers and info.get("master_link_down_since_seconds") != "-1"
    )


def flaws(cluster, slots, copies, apart):
    pods = [pod for pod in cluster.pods().values() if not is_terminating(pod) and pod["spec"].get("nodeName")]
    places = [(pod["metadata"]["labels"]["valkey.io/shard-index"], pod["spec"]["nodeName"]) for pod in pods]
    shared = [place for place in places if apart and places.count(place) > 1]
    found = {f"shard {shard} has two members on {node}" for shard, node in shared}
    for slot, servers in holders(cluster, pods, slots).items():
        if sum(is_synced(info, servers) for info in servers.values()) < copies:
            found.add(f"slot {slot} has fewer than {copies} synced copies")
    return found


@contextmanager
def always_copied(cluster, shards, copies=2, apart=True):
    """Of the first slot of each of these shards. The servers are not asked at one instant, so a flaw must repeat."""
    slots = [shard.primary.node.ranges[0].start for shard in shards]
    for slot in slots:
        cluster.write_keys(1, prefix=f"watched-{slot}", slots=[slot])
    looks, stopping = [set()], threading.Event()

    def watch():
        while not stopping.wait(0.3):
            with suppress(OSError):
                looks.append(flaws(cluster, slots, copies, apart))

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
        assert thread.is_alive()
    finally:
        stopping.set()
        thread.join()
    assert len(looks) > 2
    assert {flaw for one, next_one in zip(looks, looks[1:], strict=False) for flaw in one & next_one} == set()
