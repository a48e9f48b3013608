"""What the webhooks add to calls through the real API server. The two sides of each pair take turns."""

import re
import subprocess
import time
from statistics import median, quantiles

import pytest

from figures import figure
from harness import api, kubectl

SAMPLES = 500
DURATION = "shardwarden_admission_duration_seconds"
BINDING_CALLS = r'^apiserver_admission_webhook_admission_duration_seconds_sum{name="binding.* (\S+)$'
OPTED_IN = {"shardwarden.io/cluster": "bench", "valkey.io/shard-index": "0"}


def pod(annotations=None, **spec):
    containers = [{"name": "main", "image": "lab.test/pause:1"}]
    metadata = {"generateName": "bench-", "annotations": annotations}
    return {"metadata": metadata, "spec": {"containers": containers, **spec}}


def take_turns(*sides):
    """Each side returns the seconds that it measured. Gives each one's median and p99, in milliseconds."""
    turns = [[side() * 1000 for side in sides] for _ in range(SAMPLES + 20)][20:]
    return [(median(column), quantiles(column, n=100)[98]) for column in zip(*turns, strict=True)]


def describe(ours, plain):
    return f"median {ours[0]:.1f} ms beside {plain[0]:.1f}; p99 {ours[1]:.1f} ms beside {plain[1]:.1f}"


def test_pod_creation(namespace, shardwarden):
    def create(annotations):
        started = time.perf_counter()
        made = namespace.create("pods", pod(annotations, schedulerName="none"))
        seconds = time.perf_counter() - started
        assert ("affinity" in made["spec"]) == bool(annotations)
        namespace.delete("pods", made["metadata"]["name"])
        return seconds

    figure("Creating a pod, opted in and not", describe(*take_turns(lambda: create(OPTED_IN), lambda: create(None))))


@pytest.fixture
def idle_node():
    """It has no kubelet, so the pods that are bound to it cost nothing more."""
    node = {"metadata": {"name": "idle", "labels": {"idle": "true"}}, "spec": {"unschedulable": True}}
    api.create("nodes", {**node, "status": {"allocatable": {"pods": "100"}, "capacity": {"pods": "100"}}})
    yield {"nodeSelector": {"idle": "true"}, "tolerations": [{"operator": "Exists"}]}
    api.delete("nodes", "idle")


@pytest.fixture
def pod_events():
    path = "/api/v1/pods?watch=true&resourceVersion=0&fieldSelector=spec.nodeName%3Didle"
    with subprocess.Popen(["kubectl", "get", "--raw", path], stdout=subprocess.PIPE, text=True) as watch:
        yield watch.stdout
        watch.kill()


def test_binding_of_other_pods(namespace, shardwarden, idle_node, pod_events):
    """No hook matches shardwarden's own namespace, which makes it the control.

    The cost is the API server's round trip, which any webhook pays, so it is reported and has no goal.
    """

    def totals():
        """Bindings that shardwarden saw, the seconds that it spent on them, and those that the API server did."""
        ours = [
            sum(shardwarden.metric(replica, f"{DURATION}_{part}", hook="binding") for replica in shardwarden.pods())
            for part in ("count", "sum")
        ]
        return *ours, sum(map(float, re.findall(BINDING_CALLS, kubectl("get", "--raw", "/metrics"), re.MULTILINE)))

    def by_scheduler(place):
        started = time.perf_counter()
        name = place.create("pods", pod(**idle_node))["metadata"]["name"]
        assert any(name in line and '"nodeName":"idle"' in line for line in pod_events)
        seconds = time.perf_counter() - started
        place.delete("pods", name, gracePeriodSeconds=0)
        return seconds

    def by_hand(place):
        name = place.create("pods", pod(schedulerName="none"))["metadata"]["name"]
        started = time.perf_counter()
        place.create("pods", {"metadata": {"name": name}, "target": {"name": "idle"}}, f"{name}/binding")
        seconds = time.perf_counter() - started
        place.delete("pods", name, gracePeriodSeconds=0)
        return seconds

    before = totals()
    for what, bind in [("From creating another pod until it is bound", by_scheduler), ("Its Binding call", by_hand)]:
        hooked, plain = take_turns(lambda bind=bind: bind(namespace), lambda bind=bind: bind(shardwarden.api))
        slowdown = hooked[0] / plain[0] - 1
        measured = f"{describe(hooked, plain)}: {slowdown:+.0%}"
        figure(f"{what}, with the hook and without", measured)
    count, deciding, calling = (now - then for now, then in zip(totals(), before, strict=True))
    assert count == 2 * (SAMPLES + 20)
    measured = f"{calling / count * 1000:.2f} ms; {deciding / count * 1000:.3f} ms"
    figure("… the API server's call of that hook; of which shardwarden's decision", measured)
