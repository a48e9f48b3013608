"""A cluster is formed with nothing but a release's files, and with nothing but a clone's."""

import json

import pytest

from harness import Writer, eventually, kubectl, lab, run
from harness.installation import Installation
from harness.namespace import chart_values


@pytest.fixture
def install_both(new_namespace):
    """Installs shardwarden and a cluster of three shards from these charts, and gives the cluster."""
    home, namespace = new_namespace({"pod-security.kubernetes.io/enforce": "restricted"}), new_namespace()
    warden = Installation("sw-" + home.name[-8:], home.name)

    def install(chart, example_chart, **image):
        image["pullPolicy"] = "Never"
        warden.install(chart, image=image, controllerId=warden.name, watchNamespaces=[namespace.name])
        values = json.dumps(chart_values(3, 1, False, "s3cret", **warden.as_owner()))
        eventually(lambda: namespace.helm("upgrade", "--install", "cache", example_chart, "-f", "-", stdin=values))
        return namespace.cluster("cache", 3, 1, password="s3cret")

    yield install
    warden.helm("uninstall", warden.name, "--ignore-not-found")


def assert_works(cluster, *command):
    command = [*command, "-n", cluster.namespace.name]
    assert "cache: Healthy\n" in run(*command, "status", "cache", "--wait", "--timeout=4m")
    topology = cluster.wait_healthy()
    cluster.assert_placed(topology)
    replica = topology.shards[0].replicas[0].name
    with Writer(cluster):
        run(*command, "promote", replica)
    assert cluster.member(replica).is_primary
    cluster.assert_no_key_lost()


def test_from_the_files_of_a_release(install_both, released, image, empty_root):
    lab.command("load", image)
    cluster = install_both(released("shardwarden-*.tgz"), released("valkey-cluster-*.tgz"))

    # A real kubeconfig has a host name, and glibc must resolve it without the host's modules.
    config = json.loads(kubectl("config", "view", "--flatten", "--minify", "-o", "json"))
    server = config["clusters"][0]["cluster"]
    address, port = server["server"].removeprefix("https://").split(":")
    server |= {"server": f"https://api.test:{port}", "tls-server-name": address}
    (empty_root / "etc").mkdir()
    (empty_root / "etc/hosts").write_text(f"{address} api.test\n")
    (empty_root / "kubeconfig").write_text(json.dumps(config))
    assert_works(cluster, "chroot", empty_root, "/opt/bin/shardwarden", "--kubeconfig=/kubeconfig")


def test_from_a_git_url(install_both, built):
    lab.command("load", built / "git/image.tar")
    charts = built / "git/source/manifests/helm"
    cluster = install_both(
        charts / "shardwarden", charts / "valkey-cluster", repository="git.test/shardwarden", tag="git"
    )
    assert_works(cluster, built / "git/prefix/bin/shardwarden")
