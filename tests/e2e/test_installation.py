"""The image, the chart's modes, and what happens to the rest of Kubernetes around an installation."""

import base64
import json
import re
import ssl
import tarfile
import threading
import urllib.request
from contextlib import contextmanager

import pytest

from harness import ROOT, ApiError, CommandError, api, eventually, kubectl, lab, run, wait_until
from harness.kube import is_ready


def pod(name, **annotations):
    container = {"name": "pause", "image": "lab.test/pause:1"}
    spec = {"containers": [container], "terminationGracePeriodSeconds": 0}
    return {"metadata": {"name": name, "annotations": annotations}, "spec": spec}


def is_placed(namespace, controller="default"):
    """Whether an opted-in pod would get its position."""
    settings = {"shardwarden.io/cluster": "probe", "shardwarden.io/controller": controller}
    created = namespace.create("pods", pod("probe", **settings, **{"valkey.io/shard-index": "0"}), dryRun="All")
    return "valkey.io/node-index" in created["metadata"].get("labels", {})


@contextmanager
def no_admission_fails(namespace, warden):
    outcomes, stop = [], threading.Event()

    def create_pods():
        while not stop.wait(0.05):
            try:
                outcomes.append(is_placed(namespace, warden.name))
            except OSError as error:
                outcomes.append(error)

    eventually(lambda: is_placed(namespace, warden.name))
    thread = threading.Thread(target=create_pods)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    assert set(outcomes) == {True}


def test_the_image_is_small_and_has_no_shell(shardwarden):
    if shardwarden.image()["repository"].startswith("lab.test/"):
        pytest.skip("THE DOCKERFILE'S IMAGE IS NOT UNDER TEST: this lab runs a packed program")
    with tarfile.open(ROOT / "build/image.tar") as archive:
        [manifest] = json.load(archive.extractfile("manifest.json"))
        config = json.load(archive.extractfile(manifest["Config"]))["config"]
        [layer] = manifest["Layers"]
        with tarfile.open(fileobj=archive.extractfile(layer)) as root:
            files = root.getmembers()
    assert config["User"] == "65532:65532"
    assert config["Entrypoint"] == ["/usr/local/bin/shardwarden"]
    assert sum(file.size for file in files) <= 25_000_000
    others = [f for f in files if f.isfile() and ".so" not in f.name]
    records = (
        "var/lib/dpkg/status.d/",
        "usr/share/doc/",
        "usr/share/common-licenses/",
        "etc/os-release",
        "etc/debian_",
    )
    assert [f.name for f in others if f.mode & 0o111 or not f.name.startswith(records)] == ["usr/local/bin/shardwarden"]
    assert "var/lib/dpkg/status.d/libc6" in [f.name for f in others]


@pytest.mark.variation  # test_server.py upgrades under load too
def test_an_upgrade_fails_no_admission_and_keeps_the_ca(namespace, new_installation):
    warden = new_installation(namespace)

    def bundles():
        hooks = api.get("validatingwebhookconfigurations", warden.name)["webhooks"]
        return {hook["clientConfig"]["caBundle"] for hook in hooks}

    before, old_pods = bundles(), {each["metadata"]["uid"] for each in warden.pods()}
    with no_admission_fails(namespace, warden):
        warden.upgrade(log={"format": "json"})
    assert not old_pods & {each["metadata"]["uid"] for each in warden.pods()}
    assert len({each["spec"]["nodeName"] for each in warden.pods()}) == 2
    assert bundles() == before
    assert all(json.loads(line) for line in warden.logs().splitlines())


@pytest.mark.variation
def test_on_the_hosts_network_with_other_ports(namespace, new_installation):
    warden = new_installation(namespace, replicas=0, hostNetwork=True, webhook={"port": 9443}, metrics={"port": 9090})
    api.patch("namespaces", warden.namespace, {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": None}}})
    warden.scale(1)
    assert warden.leader()["status"]["podIP"] == warden.leader()["status"]["hostIP"]
    wait_until(lambda: is_placed(namespace, warden.name), "the API server reaches it")
    namespace.install(shards=1, **warden.as_owner()).wait_healthy()


def test_certificates_from_a_secret_and_a_client_ca(namespace, new_installation, tmp_path):
    def openssl(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", tmp_path / f"{name}.key"]
        run("openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", tmp_path / f"{name}.crt", *options)

    def issue(days):
        names = f"subjectAltName=DNS:{warden.name}.{warden.namespace}.svc"
        signer = ["-CA", tmp_path / "ca.crt", "-CAkey", tmp_path / "ca.key"]
        openssl("tls", *signer, "-addext", "basicConstraints=CA:FALSE", "-addext", names, "-days", str(days))
        return {"data": {file.name: base64.b64encode(file.read_bytes()).decode() for file in tmp_path.glob("tls.*")}}

    openssl("ca")
    certificates = {"mode": "secret", "secretName": "tls", "caBundle": (tmp_path / "ca.crt").read_text()}
    client_ca = (lab.state() / "ca.crt").read_text()
    warden = new_installation(namespace, replicas=0, certificates=certificates, webhook={"clientCA": client_ca})
    warden.api.create("secrets", {"metadata": {"name": "tls"}, **issue(days=20)})
    warden.scale(1)
    [replica] = warden.pods()

    def expiry():
        return warden.metric(replica, "shardwarden_certificate_expiry_timestamp_seconds")

    with no_admission_fails(namespace, warden):
        with pytest.raises(OSError, match="(?i)certificate|reset|closed|EOF|pipe"):
            url = f"https://{replica['status']['podIP']}:8443/validate"
            urllib.request.urlopen(url, b"{}", timeout=10, context=ssl._create_unverified_context())
        before = expiry()
        warden.api.patch("secrets", "tls", issue(days=25))
        # Any change to the pod makes the kubelet refresh its volumes.
        warden.api.patch("pods", replica["metadata"]["name"], {"metadata": {"annotations": {"refresh": "now"}}})
        wait_until(lambda: expiry() > before, "the new certificate is in use")
    assert warden.api.find("secrets", f"{warden.name}-ca") is None
    assert warden.pods()[0]["status"]["containerStatuses"][0]["restartCount"] == 0


def test_a_confined_installation_reaches_only_its_namespaces(new_namespace, new_installation):
    first, second, outside = new_namespace(), new_namespace(), new_namespace()
    warden = new_installation(first, second, replicas=1, rbac={"readNodes": False})
    for cluster in [inside.install(shards=1, password="s3cret", **warden.as_owner()) for inside in (first, second)]:
        cluster.assert_placed(cluster.wait_healthy())
    assert not is_placed(outside, warden.name)

    account = f"--as=system:serviceaccount:{warden.namespace}:{warden.name}"
    for request in (["get", "secrets"], ["list", "pods"], ["create", "configmaps"]):
        assert first.kubectl("auth", "can-i", *request, account) == "yes\n"
        assert outside.kubectl("auth", "can-i", *request, account, check=False).stdout == "no\n"
    cluster_roles = api.list("clusterroles", f"app.kubernetes.io/instance={warden.name}")
    assert [rule["resourceNames"] for role in cluster_roles for rule in role["rules"]] == [[warden.name]]


def assert_other_pods_are_unaffected(namespace):
    pods = [pod("bare"), pod("annotated", team="shop")]
    del pods[0]["metadata"]["annotations"]
    for name in [namespace.create("pods", each)["metadata"]["name"] for each in pods]:
        wait_until(lambda name=name: is_ready(namespace.get("pods", name)), f"{name} runs")
        assert "affinity" not in namespace.get("pods", name)["spec"]
        namespace.evict(name)
    namespace.kubectl("create", "deployment", "plain", "--image=lab.test/pause:1")
    wait_until(lambda: namespace.list("pods", "app=plain"), "the Deployment has its pod")
    namespace.kubectl("scale", "deployment/plain", "--replicas=0")
    wait_until(lambda: all("deletionTimestamp" in p["metadata"] for p in namespace.list("pods")), "the pods go")
    namespace.delete("deployments", "plain")


@pytest.mark.disruptive
def test_down_then_uninstalled_then_installed_from_plain_yaml(new_namespace, shardwarden):
    namespace = new_namespace()
    image = shardwarden.image()
    values = shardwarden.helm("get", "values", "shardwarden", "-o", "json")
    manifests = (ROOT / "manifests/install.yaml").read_text()
    manifests = re.sub(r"shardwarden:\d[\d.]*", f"{image['repository']}:{image['tag']}", manifests)
    _, manifests = manifests.split("\n---\n", 1)  # the Namespace stays
    try:
        shardwarden.scale(0)
        assert_other_pods_are_unaffected(new_namespace())
        with pytest.raises(ApiError, match="place.shardwarden.io"):
            is_placed(namespace)
        with pytest.raises(CommandError, match="workload.shardwarden.io"):
            namespace.install("refused")

        shardwarden.uninstall()
        assert api.find("mutatingwebhookconfigurations", "shardwarden") is None
        assert api.find("validatingwebhookconfigurations", "shardwarden") is None
        assert not is_placed(namespace)

        kubectl("apply", "-f", "-", stdin=manifests)
        shardwarden.wait_ready()
        assert_other_pods_are_unaffected(new_namespace())
        cluster = namespace.install(shards=1)
        cluster.assert_placed(cluster.wait_healthy())
    finally:
        kubectl("delete", "--ignore-not-found", "-f", "-", stdin=manifests)
        shardwarden.helm("uninstall", "shardwarden", "--ignore-not-found")
        shardwarden.install(**json.loads(values))
