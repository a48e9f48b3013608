"""Every layout, from its manifest in manifests/examples."""

import subprocess
from collections import defaultdict
from contextlib import ExitStack

import pytest
from examples import example, groups, position, positions, predicted, set_in_template

from harness import Connection, eventually, run, variation, wait_until
from harness.valkey import parse_nodes


def deploy(namespace, objects, name="cache", shards=3, replicas=1):
    namespace.apply(list(objects.values()))
    cluster = namespace.cluster(name, shards, replicas)
    topology = cluster.wait_healthy()
    cluster.assert_placed(topology)
    return cluster, topology


@pytest.mark.parametrize(
    ("steps", "ordinals"),
    [
        ([(4, 1), (4, 2)], [(0, 1, 8), (2, 3, 9), (4, 5, 10), (6, 7, 11)]),
        variation([(3, 2), (4, 2)], [(0, 1, 6), (2, 3, 7), (4, 5, 8), (9, 10, 11)]),
    ],
    ids=["shards-first", "replicas-first"],
)
def test_grouped_grows_around_its_members(namespace, steps, ordinals):
    objects = example("grouped")
    workload = objects["StatefulSet/cache"]
    workload["spec"]["updateStrategy"] = {"type": "OnDelete"}  # rollouts have tests of their own
    cluster, _ = deploy(namespace, objects)
    cluster.write_keys(200)

    for cluster.shards, cluster.replicas in steps:
        before = positions(cluster)
        workload["spec"]["replicas"] = cluster.shards * (cluster.replicas + 1)
        set_in_template(workload, replicas_per_shard=cluster.replicas)
        namespace.apply(workload)
        topology = cluster.wait_even()
        cluster.assert_placed(topology)
        assert positions(cluster).items() >= before.items()
    assert groups(topology) == sorted(sorted(f"cache-{n}" for n in shard) for shard in ordinals)
    cluster.assert_no_key_lost()

    # With three members to a shard, the formula alone would put it in shard 0.
    cluster.delete_pod("cache-2")
    assert position(eventually(lambda: cluster.pod("cache-2"))) == (1, 0)


def test_leader_follower_in_a_cluster_named_leader(namespace, binary):
    name = "leader-board"
    objects = example("leader-follower", name)
    cluster, topology = deploy(namespace, objects, name)
    assert groups(topology) == [[f"{name}-follower-{n}", f"{name}-leader-{n}"] for n in range(3)]
    # Six pods on three nodes: some follower has to be beside another shard's pod.
    assert len({member.host for member in topology.members}) == 3

    workloads = [objects[f"StatefulSet/{name}-{part}"] for part in ("follower", "leader")]
    workloads[0]["spec"]["replicas"] = 6
    for workload in workloads:
        workload["spec"]["updateStrategy"] = {"type": "OnDelete", "rollingUpdate": None}
        set_in_template(workload, replicas_per_shard=2)
    namespace.apply(workloads)
    cluster.replicas = 2
    topology = cluster.wait_healthy()
    cluster.assert_placed(topology)
    assert groups(topology) == [
        [f"{name}-follower-{n}", f"{name}-follower-{n + 3}", f"{name}-leader-{n}"] for n in range(3)
    ]
    assert positions(cluster) == predicted(binary, workloads)


def test_by_name_with_one_deployment_for_each_member(namespace):
    _, topology = deploy(namespace, example("by-name"))
    for member in topology.members:
        assert member.labels["member"] == "cache-{}-{}".format(*position(member.pod))


def test_pins_with_one_statefulset_for_each_shard(namespace, binary):
    objects = example("statefulset-per-shard")
    objects["StatefulSet/cache-shard2"]["spec"]["ordinals"] = {"start": 7}
    cluster, _ = deploy(namespace, objects)
    expected = {f"cache-shard{shard}-{n + 7 * (shard == 2)}": (shard, n) for shard in range(3) for n in range(2)}
    assert positions(cluster) == expected == predicted(binary, objects.values())


@pytest.mark.variation
def test_leader_follower_takes_masters_and_replicas(namespace, binary):
    objects = example("leader-follower")
    objects["StatefulSet/cache-leader"]["metadata"]["name"] = "cache-masters"
    objects["StatefulSet/cache-follower"]["metadata"]["name"] = "cache-replicas"
    cluster, topology = deploy(namespace, objects)
    assert groups(topology) == [[f"cache-masters-{n}", f"cache-replicas-{n}"] for n in range(3)]
    assert positions(cluster) == predicted(binary, objects.values())


@pytest.mark.variation
def test_by_name_with_one_statefulset_for_each_shard(namespace, binary):
    objects = example("statefulset-per-shard")
    for shard in range(3):
        workload = objects[f"StatefulSet/cache-shard{shard}"]
        workload["metadata"]["name"] = f"cache-shard-{shard}"
        del workload["spec"]["template"]["metadata"]["annotations"]["valkey.io/shard-index"]
        set_in_template(workload, layout="by-name")
    cluster, topology = deploy(namespace, objects)
    expected = {f"cache-shard-{shard}-{n}": (shard, n) for shard in range(3) for n in range(2)}
    assert positions(cluster) == expected == predicted(binary, objects.values())
    assert groups(topology) == [[f"cache-shard-{shard}-{n}" for n in range(2)] for shard in range(3)]


def test_a_plain_primary_and_its_replicas_stay_apart(namespace):
    namespace.apply(list(example("primary-replicas").values()))
    cluster = namespace.cluster("cache")

    def roles():
        return {name: pod["metadata"]["labels"]["shardwarden.io/role"] for name, pod in cluster.pods().items()}

    expected = {"cache-primary-0": "primary", "cache-replica-0": "replica", "cache-replica-1": "replica"}
    wait_until(lambda: roles() == expected, "the pods have their roles")
    assert positions(cluster) == {"cache-primary-0": (0, 0), "cache-replica-0": (0, 1), "cache-replica-1": (0, 2)}
    assert len({pod["spec"]["nodeName"] for pod in cluster.pods().values()}) == 3


def test_valkey_cli_forms_the_cluster_undisturbed(namespace):
    objects = example("valkey-cli")
    job = objects.pop("Job/cache-create")
    # As in charts whose hook Jobs inherit the pod annotations.
    job["spec"]["template"]["metadata"] = {"annotations": {"shardwarden.io/cluster": "cache"}}
    job["spec"]["template"]["spec"]["restartPolicy"] = "Never"
    job["spec"]["backoffLimit"] = 0
    namespace.apply(list(objects.values()))
    cluster = namespace.cluster("cache", 3, 1)
    # By now shardwarden would have met the nodes, if it meant to.
    wait_until(lambda: [m["state"] for m in cluster.status()["members"]] == ["up"] * 6, "every member is seen")
    placed = positions(cluster)

    namespace.apply(job)
    topology = cluster.wait_healthy()
    wait_until(lambda: namespace.get("jobs", "cache-create")["status"].get("succeeded"), "its only try succeeds")
    assert groups(topology) == [["cache-0", "cache-4"], ["cache-1", "cache-5"], ["cache-2", "cache-3"]]
    assert positions(cluster) == placed
    cluster.assert_placed(topology)
    [pod] = namespace.list("pods", "job-name=cache-create")
    assert "affinity" not in pod["spec"] and "shardwarden.io/cluster" not in pod["metadata"]["labels"]


def start_server(stack, ip, folder):
    options = f"--bind {ip} --cluster-announce-ip {ip} --cluster-enabled yes --cluster-config-file {ip}.conf"
    command = ["valkey-server", *options.split(), "--protected-mode", "no", "--repl-diskless-sync-delay", "0"]
    server = stack.enter_context(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL))
    stack.callback(server.kill)


def own_line(ip):
    with Connection(ip) as connection:
        return next(node for node in parse_nodes(connection.call("CLUSTER", "NODES")) if "myself" in node.flags)


@pytest.mark.parametrize(("shards", "replicas"), [(3, 1), (4, 1), (3, 2), (4, 2), variation(6, 1)])
def test_the_prediction_equals_what_valkey_cli_makes(binary, tmp_path, shards, replicas):
    addresses = [f"127.{shards}.{replicas}.{n + 1}" for n in range(shards * (replicas + 1))]
    with ExitStack() as stack:
        for ip in addresses:
            start_server(stack, ip, tmp_path)
        for ip in addresses:
            eventually(lambda ip=ip: own_line(ip))
        nodes = [f"{ip}:6379" for ip in addresses]
        run("valkey-cli", "--cluster", "create", *nodes, "--cluster-replicas", replicas, "--cluster-yes")
        lines = [own_line(ip) for ip in addresses]
    made, expected = defaultdict(list), defaultdict(list)
    for ordinal, line in enumerate(lines):
        made[line.primary_id or line.id].append(f"cache-{ordinal}")

    workload = example("valkey-cli")["StatefulSet/cache"]
    workload["spec"]["replicas"] = len(addresses)
    set_in_template(workload, shards=shards, replicas_per_shard=replicas)
    for name, (shard, _) in predicted(binary, [workload]).items():
        expected[shard].append(name)
    assert list(made.values()) == list(expected.values())
