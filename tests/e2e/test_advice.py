"""Each test brings Warnings about, does what their messages say, and sees the cluster recover."""

from contextlib import contextmanager

import pytest
from examples import example

from harness import Connection, eventually, key_slot, lab, run, wait_until

QUICK_SYNC = "repl-diskless-sync-delay 0"


def advised(cluster, warning, *words):
    """Waits for a Warning in the status that has all these words, and returns its message."""

    def find():
        notes = [note for note in cluster.status()["notes"] if (note["id"], note["kind"]) == (warning, "warning")]
        messages = [note["message"] for note in notes if all(word in note["message"] for word in words)]
        assert messages, f"no {warning} says {words}: {cluster.status()['notes']}"
        return messages[0]

    return eventually(find)


def recovered(cluster, warning):
    wait_until(lambda: not cluster.notes(warning), f"{warning} is over")
    topology = cluster.wait_healthy()
    if cluster.written:
        cluster.assert_no_key_lost()
    return topology


@contextmanager
def observing(cluster):
    """Keeps shardwarden from mending a fault while it is being staged."""
    cluster.annotate(manage="observe")
    wait_until(lambda: cluster.record()["manage"] == "observe", "shardwarden only observes")
    yield
    cluster.annotate(manage=None)


@contextmanager
def port_closed(pod, port):
    """The pod cannot connect to this port of any other, as under a NetworkPolicy."""
    nft = ["nsenter", "--net", "--target", lab.container_pids(pod)[0], "nft"]
    chain = f"chain out {{ type filter hook output priority 0; tcp dport {port} reject with tcp reset; }}"
    run(*nft, f"table inet closed_{port} {{ {chain}; }}")
    try:
        yield
    finally:
        run(*nft, f"delete table inet closed_{port}")


@contextmanager
def rollout(cluster):
    """Waits afterwards until each pod is replaced, and deletes one only where its hold says to."""
    old = cluster.uids()
    yield

    def is_over():
        uids = cluster.uids()
        for name in old:
            if uids[name] == old[name] and any(
                f"`kubectl delete pod {name}`" in held for held in cluster.notes("Held")
            ):
                cluster.delete_pod(name)
        return not set(uids.values()) & set(old.values())

    wait_until(is_over, "the pods are replaced")


def roll_out(cluster, **values):
    with rollout(cluster):
        cluster.namespace.upgrade(cluster.name, **values)


def turn_on_aof(cluster, **values):
    advised(cluster, "NoAOF", "CONFIG SET appendonly yes", "then")
    for name in cluster.pods():
        cluster.call(name, "CONFIG", "SET", "appendonly", "yes")
        wait_until(lambda name=name: int(cluster.info(name, "persistence")["aof_base_size"]), "its AOF is written")
    roll_out(cluster, appendOnly=True, **values)
    recovered(cluster, "NoAOF")


@pytest.mark.cures("MemberUnreachable", "FormingStalled", "ProtectedMode", "ClusterModeOff")
def test_a_first_configuration_is_mended_line_by_line(namespace):
    faults = ["bind 127.0.0.1", "protected-mode yes", "cluster-enabled no"]
    cluster = namespace.install(shards=1, extraConfig="\n".join(faults))

    advised(cluster, "MemberUnreachable", "refuses connections")
    advised(cluster, "FormingStalled", "must answer first", "cache-0")
    roll_out(cluster, extraConfig="\n".join(faults[1:]))
    advised(cluster, "ProtectedMode", "protected-mode no")
    roll_out(cluster, extraConfig="\n".join(faults[2:]))
    advised(cluster, "ClusterModeOff", "cluster-enabled yes")
    roll_out(cluster, extraConfig=QUICK_SYNC)
    recovered(cluster, "ClusterModeOff")


@pytest.mark.cures("BusBlocked", "LinkDown", "NoAOF")
def test_closed_ports_are_opened_and_aof_is_turned_on(namespace):
    cluster = namespace.install(shards=1, annotations={"shardwarden.io/manage": "observe"}, extraConfig=QUICK_SYNC)
    first, second = (eventually(lambda name=name: cluster.member(name)).pod for name in ("cache-0", "cache-1"))
    with port_closed(first, 6379), port_closed(second, 6379):
        with port_closed(first, 16379), port_closed(second, 16379):
            cluster.annotate(manage=None)
            advised(cluster, "BusBlocked", "NetworkPolicy", "port 16379")
        advised(cluster, "LinkDown", "port 6379 is open")
        assert not cluster.notes("BusBlocked")
    recovered(cluster, "LinkDown")

    cluster.write_keys(200)
    turn_on_aof(cluster, annotations={"shardwarden.io/manage": "full"})


@pytest.mark.variation
@pytest.mark.cures("NoAOF")
def test_aof_is_turned_on_where_a_snapshot_is_the_only_copy(namespace):
    cluster = namespace.install(shards=1, replicas=0, persistence=True, appendOnly=False)
    cluster.wait_healthy()
    cluster.write_keys(200)
    turn_on_aof(cluster)


@pytest.mark.cures("Stranger", "StrayKeys", "SlotsUnowned", "ForeignNode")
def test_what_was_done_by_hand_is_undone_by_hand(namespace):
    cluster = namespace.install(shards=1, persistence=True, extraConfig=f"{QUICK_SYNC}\ncluster-node-timeout 3000")
    namespace.install("other", shards=1, replicas=0, shardwarden=False, extraConfig="cluster-node-timeout 3000")
    [shard] = cluster.wait_healthy().shards
    primary, [replica] = shard.primary, shard.replicas
    cluster.write_keys(200)

    ip = wait_until(lambda: namespace.get("pods", "other-0")["status"].get("podIP"), "other-0 has an IP")
    with eventually(lambda: Connection(ip)) as stranger:
        stranger_id = stranger.call("CLUSTER", "MYID")
        cluster.call(primary.name, "CLUSTER", "MEET", ip, 6379)
        advised(cluster, "Stranger", stranger_id, "reset and forgotten")
        stranger.call("CLUSTER", "RESET", "HARD")
    recovered(cluster, "Stranger")

    def leave_a_key_on_the_replica(reset):
        with cluster.connect(replica.ip) as connection:
            # In one step: a node that a probe finds blank is taken for a new member, and is then no stranger.
            commands = [("CLUSTER", "RESET", reset), ("CLUSTER", "ADDSLOTSRANGE", 0, 16383)]
            assert connection.pipeline(commands) == ["OK", "OK"]
            eventually(lambda: connection.call("SET", "stray", "key"))
            connection.call("CLUSTER", "DELSLOTSRANGE", 0, 16383)

    with observing(cluster), port_closed(primary.pod, 16379):
        leave_a_key_on_the_replica("SOFT")
    advised(cluster, "StrayKeys", replica.name, "FLUSHALL")
    assert cluster.call(replica.name, "DBSIZE") == 1
    cluster.call(replica.name, "FLUSHALL")
    recovered(cluster, "StrayKeys")

    slot = key_slot(next(iter(cluster.written)))
    with observing(cluster):
        for member in shard.members:
            cluster.call(member.name, "CLUSTER", "DELSLOTS", slot)
        namespace.delete("configmaps", "shardwarden-cache")
    advised(cluster, "SlotsUnowned", "valkey-cli --cluster fix")
    run("valkey-cli", "--cluster", "fix", f"{primary.ip}:6379", "--cluster-yes", stdin="yes\n")
    recovered(cluster, "SlotsUnowned")

    with observing(cluster):
        leave_a_key_on_the_replica("HARD")
        cluster.delete_pod(replica.name)
    advised(cluster, "ForeignNode", replica.name, "delete the pod and its volume")
    namespace.delete("persistentvolumeclaims", f"data-{replica.name}")
    cluster.delete_pod(replica.name)
    recovered(cluster, "ForeignNode")


@pytest.mark.cures("NoGoodReplica")
def test_a_takeover_by_hand_ends_the_wait_for_a_primary(namespace):
    cluster = namespace.install_gated(shards=1, persistence=True, extraConfig=QUICK_SYNC)
    [shard] = cluster.wait_healthy().shards
    primary, [replica] = shard.primary, shard.replicas
    cluster.write_keys(200)
    with port_closed(replica.pod, 6379):
        cluster.call(primary.name, "SET", "unreplicated", "key")
        cluster.call(replica.name, "CLIENT", "KILL", "TYPE", "master")
        cluster.call(primary.name, "SET", "later", "key")
        cluster.wait_observed(primary.name)
        cluster.delete_pod(primary.name)
    advised(cluster, "NoGoodReplica", "CLUSTER FAILOVER TAKEOVER")
    cluster.call(replica.name, "CLUSTER", "FAILOVER", "TAKEOVER")
    cluster.assert_no_key_lost(without=[primary.name])
    cluster.ungate(primary.name)
    assert recovered(cluster, "NoGoodReplica")[replica.name].is_primary


@pytest.mark.cures("WorkloadsDisagree")
def test_workloads_are_made_to_agree(namespace):
    objects = example("statefulset-per-shard")
    del objects["StatefulSet/cache-shard2"]
    for name in ("cache-shard0", "cache-shard1"):
        workload = objects[f"StatefulSet/{name}"]
        workload["metadata"]["annotations"]["shardwarden.io/shards"] = "2"
        workload["spec"]["replicas"] = 1
        workload["spec"]["template"]["metadata"]["annotations"]["shardwarden.io/replicas-per-shard"] = "0"
    namespace.apply(list(objects.values()))
    cluster = namespace.cluster("cache", 2, 0)
    cluster.wait_healthy()
    namespace.kubectl("annotate", "statefulset/cache-shard0", "shardwarden.io/takeover-after=1m")
    advised(cluster, "WorkloadsDisagree", "cache-shard0", "cache-shard1", "shardwarden.io/takeover-after")
    namespace.kubectl("annotate", "statefulset/cache-shard1", "shardwarden.io/takeover-after=1m")
    recovered(cluster, "WorkloadsDisagree")


def without_the_start_script(objects, *flags):
    spec = objects["StatefulSet"]["spec"]["template"]["spec"]
    spec["containers"][0]["command"] = ["valkey-server", "/etc/valkey/valkey.conf", *flags]
    return spec


@pytest.mark.variation
@pytest.mark.cures("ConfigDisabled")
def test_what_config_would_set_goes_into_the_configuration(namespace):
    def apply(*lines):
        objects = namespace.render(shards=1, password="s3cret", extraConfig="\n".join([QUICK_SYNC, *lines]))
        without_the_start_script(objects, "--requirepass", "$(VALKEY_PASSWORD)", "--rename-command", "CONFIG", "")
        namespace.apply(list(objects.values()))

    apply()
    cluster = namespace.cluster("cache", 1, 1, password="s3cret")
    advised(cluster, "ConfigDisabled", "cluster-allow-replica-migration no", "primaryauth")
    [shard] = wait_until(lambda: [s for s in cluster.topology().shards if s.replicas], "it has formed")
    assert not shard.replicas[0].is_linked
    with rollout(cluster):
        apply("cluster-allow-replica-migration no", "primaryauth s3cret")
    cluster.wait_healthy()


@pytest.mark.variation
@pytest.mark.cures("PortNotFound")
def test_a_pod_on_the_hosts_network_declares_its_port(namespace):
    def apply(ports):
        objects = namespace.render(shards=1, extraConfig=QUICK_SYNC)
        spec = without_the_start_script(objects, "--port", "7391")
        spec["hostNetwork"] = True
        spec["containers"][0]["ports"] = ports
        namespace.apply(list(objects.values()))

    apply([])
    cluster = namespace.cluster("cache", 1, 1, port=7391)
    advised(cluster, "PortNotFound", "port 7391", "containerPort")
    with rollout(cluster):
        apply([{"containerPort": 7391}])
    recovered(cluster, "PortNotFound")
