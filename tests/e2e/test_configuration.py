"""Clusters whose password or port shows only in their configuration, from the cases of `shardwarden check`."""

import json
import re
import secrets

import pytest
import yaml
from secret_material import issue, secret
from test_access import GUIDE, assert_never_shown, image_name

from harness import ROOT, VALKEY, eventually, run

pytestmark = pytest.mark.variation
PASSWORD = "example-only"


def case(name, pods=2):
    """Its objects by kind, with the lab's image and without claims."""
    text = (ROOT / f"tests/cases/manifests/{name}.yaml").read_text().replace("valkey/valkey:9.1.0", image_name(VALKEY))
    objects = {document["kind"]: document for document in yaml.safe_load_all(text)}
    del objects["Expectation"]
    spec = objects["StatefulSet"]["spec"]
    spec |= {"replicas": pods, "podManagementPolicy": "Parallel"}
    spec["template"]["spec"]["terminationGracePeriodSeconds"] = 2
    if spec.pop("volumeClaimTemplates", None):
        spec["template"]["spec"].setdefault("volumes", []).append({"name": "data", "emptyDir": {}})
    return objects


def assert_fails_over(cluster):
    [shard] = cluster.wait_healthy().shards
    cluster.write_keys(50)
    cluster.delete_pod(shard.primary.name)
    cluster.wait_promoted(shard)
    cluster.wait_healthy()
    cluster.assert_no_key_lost()


@pytest.mark.parametrize(
    "name",
    ["password-in-configmap", "password-in-included-secret", "password-only-in-init-container"],
)
def test_a_password_that_only_the_configuration_has(namespace, shardwarden, binary, name):
    namespace.apply(list(case(name).values()))
    cluster = namespace.cluster("cache", 1, 1, password=PASSWORD)
    assert_fails_over(cluster)
    assert_never_shown(shardwarden, cluster, PASSWORD)
    assert PASSWORD not in run(binary, "status", "cache", "-n", namespace.name)


def test_tls_goes_to_the_port_of_the_configuration(namespace, tmp_path):
    objects = case("tls-port-in-config-file")
    objects["Secret"] = secret("certs", issue(tmp_path / "ca")[0])
    namespace.apply(list(objects.values()))
    cluster = namespace.cluster("cache", 1, 1)
    assert_fails_over(cluster)
    assert ":6380 " in cluster.call("cache-0", "CLIENT", "LIST")
    assert [event["reason"] for event in namespace.events() if event["reason"].startswith("Tls")] == []


def test_the_services_lead_to_a_port_that_only_the_configuration_has(namespace):
    objects = case("password-in-configmap")
    objects["ConfigMap"]["data"]["server.conf"] = f"dir /data\nport 7000\nrequirepass {PASSWORD}\n"
    objects["StatefulSet"]["spec"]["template"]["metadata"]["annotations"]["shardwarden.io/mode"] = "replication"
    namespace.apply(list(objects.values()))
    namespace.replication(replicas=1, port=7000, password=PASSWORD).wait_healthy()
    [port] = namespace.get("services", "cache-rw")["spec"]["ports"]
    assert (port["port"], port["targetPort"]) == (7000, 7000)


def test_a_login_of_its_own_gets_past_a_password_that_kubernetes_never_sees(namespace, shardwarden, binary):
    """The guide's example, with an init container in place of the driver that brings the password."""
    hidden, own = secrets.token_hex(12), secrets.token_hex(12)
    workload = case("password-injected-as-a-file")["StatefulSet"]
    template = workload["spec"]["template"]
    template["spec"]["volumes"][0] = {"name": "store", "emptyDir": {}}
    template["spec"]["initContainers"] = [
        {
            "name": "driver",
            "image": image_name(VALKEY),
            "command": ["sh", "-c", f"echo {hidden} | cut -c1- >/store/word"],
            "volumeMounts": [{"name": "store", "mountPath": "/store"}],
        }
    ]
    namespace.apply(workload)
    cluster = namespace.cluster("cache", 1, 1, password=hidden)
    assert "give shardwarden a login of its own" in cluster.wait_note("PasswordNotFound")

    section = GUIDE.partition("## A login of its own")[2]
    example = yaml.safe_load(re.search(r"```yaml\n(.*?)```", section, re.DOTALL)[1])["template"]
    template["metadata"]["annotations"] |= example["metadata"]["annotations"]
    template["spec"]["containers"][0] |= example["spec"]["containers"][0]
    objects = [secret("cache-shardwarden", {"password": own}), workload]
    report = json.loads(run(binary, "check", "-o", "json", "-", stdin=yaml.safe_dump_all(objects)))
    assert report["clusters"][0]["access"][0]["passwordSource"] == "key password of Secret cache-shardwarden"
    namespace.apply(objects)
    namespace.kubectl("delete", "pods", "--all", "--grace-period=1")
    assert_fails_over(cluster)

    def is_logged_in_as_itself():
        assert "user=shardwarden" in cluster.call("cache-0", "CLIENT", "LIST")

    eventually(is_logged_in_as_itself)
    assert cluster.call("cache-0", "CONFIG", "GET", "primaryauth")[1] == hidden
    assert_never_shown(shardwarden, cluster, hidden, own)


def test_replicas_keep_the_user_of_their_arguments_and_the_cluster_scales(namespace):
    namespace.apply(list(case("own-user-for-replication").values()))
    cluster = namespace.cluster("cache", 1, 1, password=PASSWORD)
    cluster.wait_healthy()
    cluster.write_keys(50)
    cluster.scale(2)
    cluster.wait_even()
    for name in cluster.pods():
        assert cluster.call(name, "CONFIG", "GET", "primaryauth")[1] == "example-only-other"
    assert namespace.events("SetPrimaryAuth") == []
    cluster.assert_no_key_lost()
