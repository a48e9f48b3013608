"""Zones: spreading over them, and telling each pod its own."""

from pathlib import Path

from examples import example, set_in_template

from harness import api, eventually, lab, wait_until

ZONE = "topology.kubernetes.io/zone"
ANNOTATION = "shardwarden.io/zone"


def zone_of(pod):
    return api.get("nodes", pod["spec"]["nodeName"])["metadata"]["labels"][ZONE]


def zone_in_env(pod):
    environment = Path(f"/proc/{lab.container_pids(pod)[0]}/environ").read_text().split("\0")
    return dict(entry.split("=", 1) for entry in environment if "=" in entry)["INSTANCE_AVAILABILITY_ZONE"]


def zone_in_valkey(cluster, name):
    return cluster.call(name, "CONFIG", "GET", "availability-zone")[1]


def small_example(**settings):
    """One shard of the zones example, whose server is not told its zone and keeps its environment readable."""
    objects = example("zones")
    workload = objects["StatefulSet/cache"]
    workload["spec"]["replicas"] = 2
    workload["spec"]["template"]["spec"]["containers"][0]["args"] = ["--set-proc-title", "no"]
    set_in_template(workload, **settings)
    return workload


def test_required_spread_under_restricted_pod_security_and_a_quota(new_namespace):
    namespace = new_namespace({"pod-security.kubernetes.io/enforce": "restricted"})
    # Exactly what the six pods ask for by themselves.
    hard = {"requests.cpu": "60m", "requests.memory": "192Mi", "limits.cpu": "6", "limits.memory": "1536Mi"}
    namespace.create("resourcequotas", {"metadata": {"name": "tight"}, "spec": {"hard": hard}})
    wait_until(lambda: namespace.get("resourcequotas", "tight")["status"]["used"], "the quota is in force")
    objects = example("zones")
    own = {
        "maxSkew": 3,
        "topologyKey": ZONE,
        "whenUnsatisfiable": "ScheduleAnyway",
        "labelSelector": {"matchLabels": {"app": "cache"}},
    }
    objects["StatefulSet/cache"]["spec"]["template"]["spec"]["topologySpreadConstraints"] = [own]
    namespace.apply(list(objects.values()))
    cluster = namespace.cluster("cache", 3, 1)
    topology = cluster.wait_healthy()

    for member in topology.members:
        kept, added = member.pod["spec"]["topologySpreadConstraints"]
        assert kept == own
        assert (added["topologyKey"], added["whenUnsatisfiable"], added["maxSkew"]) == (ZONE, "DoNotSchedule", 1)
        [waiter] = member.pod["status"]["initContainerStatuses"]
        assert (waiter["state"]["terminated"]["exitCode"], waiter["restartCount"]) == (0, 0)
        assert member.labels[ZONE] == zone_in_valkey(cluster, member.name) == zone_of(member.pod)
    listed = {shard["index"]: shard["zones"] for shard in cluster.status()["shards"]}
    for shard in topology.shards:
        zones = sorted({zone_of(member.pod) for member in shard.members})
        assert len(zones) == 2 and listed[int(shard.primary.labels["valkey.io/shard-index"])] == zones


def test_several_keys_and_the_zone_again_after_a_restart(namespace):
    workload = small_example(zone_keys=f"{ZONE}, kubernetes.io/os", max_skew=2, wait_for_zone="false")
    namespace.apply(workload)
    cluster = namespace.cluster("cache", 1, 1)
    topology = cluster.wait_healthy()
    for member in topology.members:
        constraints = member.pod["spec"]["topologySpreadConstraints"]
        assert [(c["topologyKey"], c["maxSkew"]) for c in constraints] == [(ZONE, 2), ("kubernetes.io/os", 2)]
        # Nothing waited for it, so the binding must have brought it.
        assert zone_in_env(member.pod) == zone_in_valkey(cluster, member.name) == f"{zone_of(member.pod)}_linux"

    [replica] = topology.shards[0].replicas
    cluster.kill(replica.name)
    wait_until(lambda: cluster.member(replica.name).info["run_id"] != replica.info["run_id"], "it has restarted")
    wait_until(lambda: zone_in_valkey(cluster, replica.name) == f"{zone_of(replica.pod)}_linux", "it has its zone")


def test_pods_that_skip_the_scheduler_wait_for_the_reconciler(namespace):
    workload = small_example(node_spread="preferred", zone_spread="preferred")
    workload["spec"]["template"]["spec"]["nodeName"] = "node2"
    workload["spec"]["template"]["spec"]["volumes"] = [{"name": "data", "emptyDir": {}}]
    del workload["spec"]["volumeClaimTemplates"]
    namespace.apply(workload)
    cluster = namespace.cluster("cache", 1, 1)
    for member in cluster.wait_healthy().members:
        assert zone_in_env(member.pod) == "zone-b"
    assert [shard["zones"] for shard in cluster.status()["shards"]] == [["zone-b"]]


def test_nodes_without_the_zone_label_stop_nothing(namespace):
    namespace.apply(small_example(zone_keys="lab.test/no-such-label", zone_spread="preferred"))
    cluster = namespace.cluster("cache", 1, 1)
    topology = cluster.wait_healthy()
    cluster.assert_placed(topology)
    assert [zone_in_env(member.pod) for member in topology.members] == ["", ""]


def test_no_permission_to_read_nodes_stops_nothing(namespace, new_installation):
    installation = new_installation(namespace, replicas=1, rbac={"readNodes": False})
    account = f"system:serviceaccount:{installation.namespace}:{installation.name}"
    assert namespace.kubectl("auth", "can-i", "get", "nodes", "--as", account, check=False).stdout.strip() == "no"
    eventually(lambda: namespace.apply(small_example(controller=installation.name)))
    cluster = namespace.cluster("cache", 1, 1)
    topology = cluster.wait_healthy()
    cluster.assert_placed(topology)
    assert [member.pod["metadata"]["annotations"][ANNOTATION] for member in topology.members] == ["", ""]
