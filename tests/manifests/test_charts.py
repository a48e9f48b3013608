"""What the charts render. tests/e2e runs them."""

import json
import re

import pytest
import yaml

from harness import ROOT, CommandError, helm, run

CHARTS = ROOT / "manifests/helm"
AKS_KEEPS_OFF = {"admissions.enforcer/disabled": "true"}


def render(chart="shardwarden", **values):
    text = helm("template", "sw", CHARTS / chart, "--namespace", "home", "-f", "-", stdin=json.dumps(values))
    return [document for document in yaml.safe_load_all(text) if document]


def of_kind(objects, *kinds):
    return [each for each in objects if each["kind"] in kinds]


def hooks(objects):
    return {hook["name"].split(".")[0]: hook for each in objects for hook in each.get("webhooks", [])}


def pod_spec(objects):
    [workload] = of_kind(objects, "Deployment", "StatefulSet")
    return workload["spec"]["template"]["spec"]


def test_install_yaml_is_in_step_with_the_chart(tmp_path):
    run(ROOT / "scripts/render-install", tmp_path / "install.yaml")
    fresh, kept = (folder.joinpath("install.yaml").read_text() for folder in (tmp_path, ROOT / "manifests"))
    assert kept == fresh, "run scripts/render-install"


def test_the_chart_has_the_version_of_the_program():
    [version] = re.findall(r"project\(shardwarden VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert yaml.safe_load((CHARTS / "shardwarden/Chart.yaml").read_text())["appVersion"] == version
    assert {yaml.safe_load(path.read_text())["version"] for path in CHARTS.glob("*/Chart.yaml")} == {version}


def test_only_hooks_for_opted_in_objects_fail_closed():
    closed = {name: hook for name, hook in hooks(render()).items() if hook["failurePolicy"] == "Fail"}
    assert set(closed) == {"place", "pod", "workload", "delete"}
    for hook in closed.values():
        assert "opted-in" in [condition["name"] for condition in hook["matchConditions"]]
        assert hook["namespaceSelector"]["matchExpressions"] == [
            {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["home"]}
        ]
    relaxed = hooks(render(webhook={"podFailurePolicy": "Ignore"}))
    assert {name for name, hook in relaxed.items() if hook["failurePolicy"] == "Fail"} == {"workload", "delete"}


def subjects(objects):
    return {
        each["name"]
        for binding in of_kind(objects, "RoleBinding", "ClusterRoleBinding")
        for each in binding["subjects"]
    }


def test_the_defaults_grant_nothing_to_everyone_which_gke_refuses():
    objects = render()
    assert subjects(objects) == {"sw"}
    assert "--no-heartbeat" not in pod_spec(objects)["containers"][0]["args"]


def test_a_public_lease_takes_the_place_of_the_heartbeat():
    objects = render(rbac={"publicLease": True})
    assert subjects(objects) == {"sw", "system:authenticated"}
    assert "--no-heartbeat" in pod_spec(objects)["containers"][0]["args"]


def test_aks_is_told_to_leave_the_selectors_alone():
    configurations = of_kind(render(), "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
    assert [each["metadata"]["annotations"] for each in configurations] == [AKS_KEEPS_OFF] * 2


def test_the_binding_hook_can_be_left_out_and_the_notes_say_what_is_lost():
    def notes(*arguments):
        return helm("install", "sw", CHARTS / "shardwarden", "--dry-run=client", *arguments).partition("NOTES:")[2]

    assert hooks(render()).keys() - hooks(render(webhook={"binding": False})).keys() == {"binding"}
    assert "binding" in hooks(render(webhook={"binding": None})), "absent, as under --reuse-values"
    assert "INSTANCE_AVAILABILITY_ZONE may be empty" in notes("--set", "webhook.binding=false")
    assert "binding" not in notes()


def verbs_on(resource, **values):
    rules = [rule for role in of_kind(render(**values), "Role", "ClusterRole") for rule in role["rules"]]
    return {verb for rule in rules if resource in rule["resources"] for verb in rule["verbs"]}


def test_secrets_are_never_listed():
    assert verbs_on("secrets") == {"get", "create", "update"}


def test_only_repairs_list_nodes_and_evict_pods():
    assert (verbs_on("nodes"), verbs_on("pods/eviction")) == ({"get", "list"}, {"create"})
    assert verbs_on("nodes", rbac={"repair": False}) == {"get"}
    assert verbs_on("pods/eviction", rbac={"repair": False}) == set()
    assert verbs_on("pods/eviction", rbac={"readNodes": False}) == set()


@pytest.mark.parametrize(
    ("value", "verbs"),
    [(True, {"get", "create", "patch"}), (None, {"get", "create", "patch"}), (False, set())],
    ids=["on", "absent as under --reuse-values", "off"],
)
def test_services_are_kept_unless_that_is_turned_off(value, verbs):
    assert verbs_on("services", rbac={"services": value}) == verbs


def test_a_confined_installation_with_cert_manager_has_roles_only():
    objects = render(watchNamespaces=["a", "b"], certificates={"mode": "cert-manager"}, rbac={"readNodes": False})
    assert of_kind(objects, "ClusterRole", "ClusterRoleBinding") == []
    assert {role["metadata"]["namespace"] for role in of_kind(objects, "Role")} == {"home", "a", "b"}


def test_cert_manager_owns_the_certificate_and_the_bundle():
    objects = render(certificates={"mode": "cert-manager", "issuerRef": {"kind": "ClusterIssuer", "name": "ours"}})
    [certificate] = of_kind(objects, "Certificate", "Issuer")
    assert certificate["spec"]["dnsNames"] == ["sw.home.svc"]
    assert certificate["spec"]["issuerRef"] == {"kind": "ClusterIssuer", "name": "ours"}
    assert pod_spec(objects)["volumes"][0]["secret"]["secretName"] == certificate["spec"]["secretName"]
    for configuration in of_kind(objects, "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"):
        assert configuration["metadata"]["annotations"] == {
            "cert-manager.io/inject-ca-from": "home/sw",
            **AKS_KEEPS_OFF,
        }
    assert not any("caBundle" in hook["clientConfig"] for hook in hooks(objects).values())


def test_cert_manager_without_an_issuer_gets_a_chain_of_its_own():
    objects = render(certificates={"mode": "cert-manager"})
    issuers = {issuer["metadata"]["name"] for issuer in of_kind(objects, "Issuer")}
    assert {each["spec"]["issuerRef"]["name"] for each in of_kind(objects, "Certificate")} == issuers != set()


def test_monitoring_objects_carry_their_labels_and_the_rules():
    wanted = {"enabled": True, "labels": {"release": "prometheus"}}
    objects = render(metrics={"serviceMonitor": wanted, "prometheusRule": wanted})
    [monitor], [rules], [service] = (of_kind(objects, k) for k in ("ServiceMonitor", "PrometheusRule", "Service"))
    assert monitor["metadata"]["labels"]["release"] == rules["metadata"]["labels"]["release"] == "prometheus"
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["spec"]["endpoints"][0]["port"] in [port["name"] for port in service["spec"]["ports"]]
    assert rules["spec"] == yaml.safe_load((CHARTS / "shardwarden/files/alerts.yaml").read_text())


def test_scheduling_knobs_reach_the_pod():
    knobs = {
        "imagePullSecrets": [{"name": "pull"}],
        "priorityClassName": "high",
        "nodeSelector": {"pool": "system"},
        "tolerations": [{"operator": "Exists"}],
        "affinity": {"nodeAffinity": {}},
    }
    spec = pod_spec(render(**knobs))
    assert {key: spec[key] for key in knobs} == knobs


def test_ports_move_together_with_their_flags():
    spec = pod_spec(render(hostNetwork=True, webhook={"port": 10250}, metrics={"port": 9090}))
    [container] = spec["containers"]
    assert spec["hostNetwork"]
    assert {"--port=10250", "--health-port=9090"} <= set(container["args"])
    assert {port["name"]: port["containerPort"] for port in container["ports"]} == {"webhook": 10250, "metrics": 9090}


def test_the_platform_can_choose_the_user():
    for objects in (render(), render("valkey-cluster", userId=None)):
        assert pod_spec(objects)["securityContext"].keys() == {"runAsNonRoot", "seccompProfile"}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"replica": 2}, "replica"),
        ({"controllerId": "it's"}, "controllerId"),
        ({"webhook": {"podFailurePolicy": "Open"}}, "podFailurePolicy"),
        ({"watchNamespaces": ["home"]}, "its own namespace"),
        ({"certificates": {"mode": "secret", "secretName": "tls"}}, "certificates.caBundle"),
    ],
)
def test_bad_values_are_refused_by_name(values, cause):
    with pytest.raises(CommandError, match=cause):
        render(**values)


def test_the_example_chart_closes_its_bus_to_other_clusters():
    objects = render("valkey-cluster")
    [policy], [workload] = of_kind(objects, "NetworkPolicy"), of_kind(objects, "StatefulSet")
    [bus] = [rule for rule in policy["spec"]["ingress"] if {"port": 16379} in rule["ports"]]
    assert bus["from"] == [{"podSelector": workload["spec"]["selector"]}]


def test_the_example_chart_without_cluster_mode_is_one_shard_that_scales_without_a_restart():
    small, large = (
        render("valkey-cluster", mode="replication", replicasPerShard=n, nodeTimeoutMs=5000) for n in (1, 3)
    )
    [two], [four], [config] = of_kind(small, "StatefulSet"), of_kind(large, "StatefulSet"), of_kind(small, "ConfigMap")
    assert (two["spec"]["replicas"], four["spec"]["replicas"]) == (2, 4)
    assert two["spec"]["template"] == four["spec"]["template"]
    annotations = two["spec"]["template"]["metadata"]["annotations"]
    assert annotations.keys() == {"checksum/config", "shardwarden.io/cluster", "shardwarden.io/mode"}
    assert annotations["shardwarden.io/mode"] == "replication"
    assert config["data"].keys() == {"ready.sh", "start.sh", "valkey.conf"}
    assert "cluster" not in config["data"]["valkey.conf"] + config["data"]["start.sh"]
    assert "16379" not in json.dumps(small)


def test_the_example_chart_refuses_a_probe_that_cannot_pass():
    with pytest.raises(CommandError, match="readinessProbe"):
        render("valkey-cluster", mode="replication", readinessProbe="cluster")


def test_values_from_before_the_example_chart_had_modes_give_a_cluster():
    assert render("valkey-cluster", mode=None) == render("valkey-cluster", mode="cluster")


def test_scaling_the_example_chart_restarts_no_pod():
    [three], [four] = (of_kind(render("valkey-cluster", shards=shards), "StatefulSet") for shards in (3, 4))
    assert (three["spec"]["replicas"], four["spec"]["replicas"]) == (6, 8)
    assert three["spec"]["template"] == four["spec"]["template"]
