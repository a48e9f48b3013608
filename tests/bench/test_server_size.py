"""The leader's memory and CPU: with a few real clusters, and among many API objects."""

import re
import time

import pytest

from figures import assert_goals, figure
from harness import eventually, in_parallel, kubectl, lab, wait_until
from harness.kube import is_ready
from local_server import cpu_seconds, process_status

REST_SECONDS = 60
HEARTBEAT_SECONDS = 8


def restart(shardwarden):
    """A fresh process of the only replica, so that its peak is this benchmark's. Returns its pod and process id."""

    def is_back():
        [pod] = shardwarden.pods()
        return pod["status"]["containerStatuses"][0]["restartCount"] > restarts and is_ready(pod) and pod

    # Not by a rollout, which would queue behind the thousands of Deployments that the benchmark makes.
    restarts = wait_until(shardwarden.leader, "there is a leader")["status"]["containerStatuses"][0]["restartCount"]
    shardwarden.kill_leader()
    pod = wait_until(is_back, "it is back")
    return pod, lab.container_pids(pod)[0]


@pytest.fixture
def shardwarden(shardwarden):
    shardwarden.scale(1)
    yield shardwarden
    shardwarden.api.patch("deployments", shardwarden.name, {"spec": {"replicas": 2}})


def peak_mib(pid):
    return process_status(pid, "VmHWM") / 1024


def api_writes(namespace):
    """By anyone, to the kinds that shardwarden may write, but for Leases. It counts writes that change nothing too.

    Of Events only ours count, as the lab's kubelets post theirs slowly.
    """
    kinds = r"pods|configmaps|secrets|\w+webhookconfigurations"
    sample = (
        rf'^apiserver_request_total.*resource="(?:{kinds})".*subresource="",verb="(?:POST|PUT|PATCH|APPLY)".* (\d+)'
    )
    return sum(map(int, re.findall(sample, kubectl("get", "--raw", "/metrics"), re.MULTILINE))) + len(
        namespace.events()
    )


def test_three_clusters_and_ten_at_rest(namespace, shardwarden):
    def add_clusters(numbers):
        for cluster in [namespace.install(f"cache-{number}") for number in numbers]:
            cluster.wait_healthy()

    pod, pid = restart(shardwarden)
    add_clusters(range(3))
    figure("Peak resident memory, three clusters of 3×2", f"{peak_mib(pid):.1f} MiB", "24 MiB", peak_mib(pid) <= 24)

    add_clusters(range(3, 10))
    time.sleep(15)  # for the last Events and labels of forming
    writes, cpu, started = api_writes(namespace), cpu_seconds(pid), time.monotonic()
    assert writes > 0
    time.sleep(REST_SECONDS)
    share = (cpu_seconds(pid) - cpu) / (time.monotonic() - started)
    writes = api_writes(namespace) - writes
    assert shardwarden.metric(pod, "shardwarden_cluster_healthy", namespace=namespace.name) == 10
    heartbeats = 10 * (REST_SECONDS // HEARTBEAT_SECONDS + 1)
    measured = f"{share:.2%} of a core; {writes} API writes but the Lease"
    goal = f"under 2%; only heartbeats, {heartbeats} at most"
    figure("At rest, ten clusters of 3×2", measured, goal, share < 0.02 and writes <= heartbeats)
    assert_goals(2)


def test_many_clusters_among_many_workloads(new_namespace, shardwarden):
    ours, others = new_namespace(), new_namespace()
    stateful_set = ours.render()["StatefulSet"]
    template = stateful_set["spec"]["template"]
    template["spec"]["schedulerName"] = "none"

    def workload(name, annotations, **spec):
        metadata = {"labels": {"app": name}, "annotations": annotations}
        spec = {"selector": {"matchLabels": {"app": name}}, "template": {**template, "metadata": metadata}, **spec}
        return {"metadata": {"name": name}, "spec": spec}

    def add_cluster(number):
        name = f"cache{number}"
        body = workload(name, {"shardwarden.io/cluster": name}, replicas=6, podManagementPolicy="Parallel")
        eventually(lambda: ours.find("statefulsets", name) or ours.create("statefulsets", body))

    def add_other(number):
        others.create("deployments", workload(f"other{number}", {}, replicas=0, paused=True))

    def measure(first, last):
        """From its start until it has reported on every cluster."""
        in_parallel(add_cluster, range(first, last))
        in_parallel(add_other, range(first * 50, last * 50))
        wait_until(lambda: len(ours.list("pods")) == last * 6, "the pods exist", timeout=900, interval=5)
        pod, pid = restart(shardwarden)
        gauge = f'shardwarden_cluster_healthy{{namespace="{ours.name}"'
        wait_until(lambda: shardwarden.metrics_text(pod).count(gauge) == last, "it knows every cluster", timeout=300)
        cpu = cpu_seconds(pid)
        time.sleep(10)
        return cpu, peak_mib(pid)

    small, large = measure(0, 20), measure(20, 200)
    # One request to delete them all would time out.
    in_parallel(lambda number: others.delete("deployments", f"other{number}"), range(200 * 50))
    figure("20 clusters of 6 pods among 1,000 workloads", f"{small[1]:.1f} MiB; {small[0]:.2f} s of CPU to start")
    measured = f"{large[1]:.1f} MiB; {large[0]:.2f} s: {large[1] / small[1]:.1f}× and {large[0] / small[0]:.1f}×"
    met = large[1] <= 64 and large[1] <= 10 * small[1] and large[0] <= 10 * small[0]
    figure("200 clusters among 10,000 workloads", measured, "64 MiB; at most 10×", met)
    assert_goals(1)
