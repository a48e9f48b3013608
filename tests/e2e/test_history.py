"""What happened last night: each change of primary is a log line, an Event, and an entry of `shardwarden history`."""

import json

import pytest
from replicated import NO_FAILBACK, QUICK_SYNC

from harness import eventually, lab, run, variation, wait_until


def install(namespace, warden, mode):
    """Valkey's election needs three shards."""
    values = (
        {"shards": 3} if mode == "cluster" else {"shards": 1, "replicas": 2, "mode": mode, "annotations": NO_FAILBACK}
    )
    objects = namespace.render(extraConfig=QUICK_SYNC, **warden.as_owner(), **values)
    eventually(lambda: namespace.apply(list(objects.values())))
    return namespace.cluster("cache", 3, 1) if mode == "cluster" else namespace.replication()


def a_primary(cluster, mode):
    topology = cluster.wait_healthy()
    return topology.primaries[0] if mode == "cluster" else topology.primary


@pytest.mark.parametrize(("mode", "cause"), [variation("cluster", "election"), ("replication", "failover")])
def test_an_outage_and_a_crash_are_told_and_outlive_shardwarden(
    namespace, new_installation, runbook, binary, mode, cause
):
    warden = new_installation(namespace, replicas=1)
    cluster = install(namespace, warden, mode)
    silent = a_primary(cluster, mode)
    with lab.partitioned(silent.ip):
        [first] = wait_until(lambda: cluster.changes("primary"), "a replica is promoted")
        assert cluster.member(first["to"]).is_primary
    assert (first["from"], first["cause"]) == (silent.name, cause)
    assert "Down" in [change["to"] for change in cluster.changes("phase") if change["timeMs"] <= first["timeMs"]]

    crashed = a_primary(cluster, mode)
    cluster.write_keys()
    cluster.kill(crashed.name)
    wait_until(
        lambda: (crashed.name, "failover") in [(c["from"], c["cause"]) for c in cluster.changes("primary")[1:]],
        "the crash is on record",
    )
    cluster.wait_healthy()
    log = warden.logs()
    messages = [change["message"] for change in cluster.changes("primary")]
    assert "/cache: Down: " in log and all(f"PrimaryChanged: {message}" in log for message in messages)

    with warden.stopped():
        section = runbook("See what happened", namespace)
        table, events = section.run(), section.run()
        assert all(message in table and message in events for message in messages)
        listed = json.loads(run(binary, "history", "-n", namespace.name, "-o", "json"))["items"]
    assert [item["message"] for item in listed if item["kind"] == "primary"] == messages
    assert (listed[0]["to"], listed[-1]["to"]) == ("Forming", "Healthy")
    cluster.wait_healthy()
    assert [change["message"] for change in cluster.changes("primary")] == messages

    missing = run(binary, "history", "other", "-n", namespace.name, check=False)
    assert (missing.returncode, missing.stdout) == (1, "") and "No cluster other" in missing.stderr
