"""The server itself, against the real API server: certificates, upgrades, the Lease, watches, metrics and logs."""

import base64
import json
import re
import socket
import ssl
import threading
from contextlib import suppress

import pytest
import yaml

from harness import ROOT, api, eventually, helm, kubectl, lab, run, wait_until
from local_server import POD_REVIEW, Load, Server, assert_patched

CONTROL_PLANE = "10.90.0.1"  # in whose network the tests run
CONFIGURATIONS = ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"]


def secret(home, name):
    return {key: base64.b64decode(text).decode() for key, text in home.get("secrets", f"{name}-ca")["data"].items()}


def published_bundle(name):
    hooks = [hook for kind in CONFIGURATIONS for hook in api.get(kind, name)["webhooks"]]
    bundles = {hook["clientConfig"]["caBundle"] for hook in hooks}
    assert len(bundles) == 1
    return base64.b64decode(bundles.pop()).decode()


def assert_one_ca(installation):
    """The Secret, every hook and every replica agree. Returns the Secret."""
    kept = secret(installation.api, installation.name)
    assert published_bundle(installation.name) == kept["ca.crt"]
    for pod in installation.pods():
        assert ssl.get_server_certificate((pod["status"]["podIP"], 8443)) == kept["tls.crt"]
    return kept


def create_pod(namespace, controller):
    """It is never scheduled, so it costs the nodes nothing."""
    annotations = {"shardwarden.io/cluster": "stream", "shardwarden.io/controller": controller}
    metadata = {"generateName": "p-", "annotations": {**annotations, "valkey.io/shard-index": "0"}}
    spec = {"schedulerName": "none", "containers": [{"name": "main", "image": "lab.test/pause:1"}]}
    pod = namespace.create("pods", {"metadata": metadata, "spec": spec})
    assert "podAntiAffinity" in pod["spec"]["affinity"]
    namespace.delete("pods", pod["metadata"]["name"])


def test_no_pod_creation_fails_through_an_upgrade_and_a_ca_rotation(namespace, new_installation):
    installation = new_installation(namespace, log={"format": "json"})
    name = installation.name
    first = eventually(lambda: assert_one_ca(installation))
    assert first["format"] == "1" and first["ca.crt"] == first["signer.crt"]
    assert installation.logs().count("made a CA") == 1

    for kind in CONFIGURATIONS:
        kubectl("patch", kind, name, "--type=json", '-p=[{"op":"remove","path":"/webhooks/0/clientConfig/caBundle"}]')
    assert eventually(lambda: assert_one_ca(installation)) == first
    eventually(lambda: create_pod(namespace, name))

    def has_left_behind(old):
        now = assert_one_ca(installation)
        assert old["signer.crt"] not in now["ca.crt"]
        return now

    old_pods = {pod["metadata"]["name"] for pod in installation.pods()}
    with Load(lambda: create_pod(namespace, name), pause=0.1) as load:
        installation.upgrade(certificates={"caLifetime": "60s", "lifetime": "40s"})
        assert not old_pods & {pod["metadata"]["name"] for pod in installation.pods()}
        second = eventually(lambda: has_left_behind(first), interval=1)
        installation.api.delete("secrets", f"{name}-ca")
        eventually(lambda: has_left_behind(second), interval=1)
        load.wait_for_more()
    print(f"{load.count} pods were created")

    assert installation.lease()["leaseTransitions"] >= 1
    for line in installation.logs().splitlines():
        assert json.loads(line)["level"] in ("info", "warn") and "PRIVATE KEY" not in line
    pods = installation.pods()
    for pod in pods:
        run("promtool", "check", "metrics", stdin=installation.metrics_text(pod))
        assert installation.metric(pod, "shardwarden_certificate_expiry_timestamp_seconds", certificate="ca") > 0
    assert sum(installation.metric(pod, "shardwarden_leader") for pod in pods) == 1
    assert sum(installation.metric(pod, "shardwarden_admission_reviews_total", result="patched") for pod in pods) > 0


def declare_cluster(namespace, name):
    """A cluster without pods. Its record shows that the leader's watches have seen it."""
    stateful_set = namespace.render(name)["StatefulSet"]
    stateful_set["spec"]["replicas"] = 0
    eventually(lambda: namespace.create("statefulsets", stateful_set))
    return wait_until(lambda: namespace.find("configmaps", f"shardwarden-{name}"), f"{name} has a record")


@pytest.mark.disruptive
def test_watches_go_on_after_silence_and_after_the_api_server_restarts(namespace, shardwarden):
    def containers():
        return {pod["status"]["containerStatuses"][0]["containerID"] for pod in shardwarden.pods()}

    def broken_pod_watches(pod):
        log = shardwarden.api.get("pods", f"{pod['metadata']['name']}/log")
        return len(re.findall(r"watch: /api/v1/pods\S* no answer", log))

    record, before, pod = declare_cluster(namespace, "before"), containers(), shardwarden.leader()
    standby = next(other for other in shardwarden.pods() if other["metadata"]["uid"] != pod["metadata"]["uid"])
    broken = broken_pod_watches(standby)
    with lab.partitioned(standby["status"]["podIP"]):
        wait_until(lambda: broken_pod_watches(standby) > broken, "it notices the silent connection", interval=1)
    with lab.api_server_stopped():
        wait_until(lambda: shardwarden.metric(pod, "shardwarden_leader") == 0, "the leader stops trusting its Lease")
    declare_cluster(namespace, "after")
    namespace.delete("configmaps", "shardwarden-before")
    wait_until(
        lambda: namespace.get("configmaps", "shardwarden-before")["metadata"]["uid"] != record["metadata"]["uid"],
        "the record is rebuilt",
    )
    assert containers() == before


class Relay:
    """Passes connections on to the lab's API server, and can break them all."""

    def __init__(self, target):
        self.target, self.open = target, []
        self.listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, far = self.listener.accept()[0], socket.create_connection(self.target)
                self.open.append(near)
                for ends in [(near, far), (far, near)]:
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    @staticmethod
    def _copy(source, sink):
        with suppress(OSError):
            while chunk := source.recv(65536):
                sink.sendall(chunk)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def break_all(self):
        broken, self.open = self.open, []
        for connection in broken:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def kubeconfig(self, folder):
        config = yaml.safe_load(kubectl("config", "view", "--flatten", "--minify"))
        server = f"https://127.0.0.1:{self.listener.getsockname()[1]}"
        config["clusters"][0]["cluster"].update({"server": server, "tls-server-name": "kubernetes.default.svc"})
        (folder / "kubeconfig").write_text(yaml.safe_dump(config))
        return folder / "kubeconfig"


@pytest.fixture
def local_hooks(namespace, new_namespace):
    """The chart's webhooks for `namespace`, calling a process beside the lab's API server."""
    home = new_namespace()
    name = "sw-" + home.name[-4:]
    values = json.dumps({"controllerId": name, "watchNamespaces": [namespace.name]})
    chart = [name, ROOT / "manifests/helm/shardwarden", "--show-only=templates/webhooks.yaml"]
    configurations = list(yaml.safe_load_all(helm("template", "-n", home.name, *chart, "-f-", stdin=values)))
    home.create("services", {"metadata": {"name": name}, "spec": {"ports": [{"port": 443}]}})

    def register(port):
        endpoints = {
            "apiVersion": "discovery.k8s.io/v1",
            "kind": "EndpointSlice",
            "metadata": {"name": name, "labels": {"kubernetes.io/service-name": name}},
            "addressType": "IPv4",
            "endpoints": [{"addresses": [CONTROL_PLANE], "conditions": {"ready": True}}],
            "ports": [{"name": "", "port": port}],
        }
        home.apply(endpoints)
        for kind, configuration in zip(CONFIGURATIONS, configurations, strict=True):
            api.create(kind, configuration)

    yield home, name, register
    kubectl("delete", ",".join(CONFIGURATIONS), name, "--ignore-not-found")


def test_thread_sanitizer_under_load_while_certificates_rotate_and_watches_reconnect(namespace, local_hooks, tmp_path):
    build = ROOT / "build-threads"
    run("cmake", "-S", ROOT, "-B", build, "-G", "Ninja", "-DSHARDWARDEN_SANITIZE=thread")
    run("ninja", "-C", build, "shardwarden", timeout=1200)
    home, name, register = local_hooks
    relay = Relay((CONTROL_PLANE, 6443))
    flags = [f"--kubeconfig={relay.kubeconfig(tmp_path)}", f"--namespace={home.name}", f"--name={name}"]
    flags += [f"--controller-id={name}", f"--watch-namespaces={namespace.name}", "--bind=0.0.0.0"]
    review = POD_REVIEW.replace(b'"shop"', f'"{namespace.name}"'.encode()).replace(
        b'"shardwarden.io/cluster"', f'"shardwarden.io/controller":"{name}","shardwarden.io/cluster"'.encode()
    )
    signers = set()

    def review_on_a_new_connection():
        assert_patched(server.review(review, context=ssl._create_unverified_context()))
        assert server.health("/metrics")[0] == 200

    def has_rotated():
        relay.break_all()
        signers.add(secret(home, name)["signer.crt"])
        return len(signers) > 1 and server.log().count("serving a certificate") > 3

    # Older runtimes of the sanitizer cannot start under the address randomisation of newer kernels.
    program = ["setarch", "--addr-no-randomize", build / "shardwarden"]
    with Server(tmp_path, *flags, "--ca-lifetime=45s", "--cert-lifetime=15s", program=program) as server:
        register(server.port)
        server.wait_ready()
        eventually(lambda: create_pod(namespace, name))
        cluster = namespace.install(shards=1, podAnnotations={"shardwarden.io/controller": name})
        cluster.wait_healthy()
        with Load(review_on_a_new_connection, review_on_a_new_connection, pause=0.05):
            namespace.delete("pods", "cache-0")
            wait_until(has_rotated, "the CA has rotated", interval=3)
        cluster.wait_healthy()
    assert "ThreadSanitizer" not in server.log()
    assert "is current again" in server.log()
    assert home.get("leases", name)["spec"]["holderIdentity"] == ""
