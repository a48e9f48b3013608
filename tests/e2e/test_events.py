"""An Event for each problem and each action, and no repeats. test_access.py has those on getting in."""

from collections import Counter


def assert_no_repeats(namespace):
    events = Counter(
        (e["involvedObject"]["name"], e["reason"], e["message"]) for e in namespace.events() if e["type"] == "Warning"
    )
    assert events
    assert [event for event, count in events.items() if count > 1] == []


def test_a_pending_member_names_its_rule_and_stalls_the_forming(namespace):
    namespace.install(shards=1, replicas=3)
    pending = namespace.wait_event("MemberPending")
    assert namespace.get("pods", pending["involvedObject"]["name"])["status"]["phase"] == "Pending"
    assert "anti-affinity" in pending["message"]
    assert "shard 0" in pending["message"]
    assert namespace.wait_event("FormingStalled")["type"] == "Warning"
    assert_no_repeats(namespace)


def test_a_pod_without_the_rule_and_a_primary_without_aof(namespace):
    cluster = namespace.install(shards=1)
    cluster.wait_healthy()
    assert len(namespace.events("AwaitingMembers")) <= 1
    assert "appendonly yes" in namespace.wait_event("NoAOF")["message"]
    actions = {event["reason"] for event in namespace.events() if event["type"] == "Normal"}
    assert len(actions) >= 3, "assigning slots, meeting and replicating are each an action"

    adopted = namespace.install("plain", shards=1, shardwarden=False)
    adopted.annotate(cluster="plain")
    assert namespace.wait_event("RuleMissing")["involvedObject"]["name"].startswith("plain-")
    assert len(namespace.events("NoAOF")) == 1
    assert_no_repeats(namespace)


def test_a_blocked_bus_port(namespace):
    """Each node announces a bus port on which nothing listens."""
    cluster = namespace.install(shards=1, extraConfig="cluster-announce-bus-port 16400")
    assert "16400" in namespace.wait_event("BusBlocked")["message"]
    assert cluster.status()["phase"] != "Healthy"
    assert_no_repeats(namespace)
