"""What the example chart renders for sidecars, backups, restores and passwords. The lab enforces no NetworkPolicy."""

import json
import shutil

import pytest
import yaml

from harness import ROOT, CommandError, helm

CHART = ROOT / "manifests/helm/valkey-cluster"
EXPORTER = {"name": "exporter", "image": "exporter", "ports": [{"name": "metrics", "containerPort": 9121}]}
APPLICATION, PROMETHEUS = {"app": "shop"}, {"app": "prometheus"}
EVERYTHING = {"backup": {"enabled": True}, "restore": {"set": "latest"}, "sidecars": [EXPORTER]}
BOTH_MODES = pytest.mark.parametrize("mode", ["cluster", "replication"])


def render(chart=CHART, **values):
    text = helm("template", "cache", chart, "-f", "-", stdin=json.dumps(values))
    return [document for document in yaml.safe_load_all(text) if document]


def templates(objects):
    """The pod templates, by their first container's name."""
    specs = [each["spec"].get("jobTemplate", each)["spec"] for each in objects if "spec" in each]
    return {spec["template"]["spec"]["containers"][0]["name"]: spec["template"] for spec in specs if "template" in spec}


def peers(labels):
    return [{"podSelector": {"matchLabels": labels}}]


def selects(selector, labels):
    return selector.get("matchLabels", selector).items() <= labels.items()


def may_reach(objects, source, target, port):
    """Between pods of the release's namespace, by their labels."""
    policies = [each["spec"] for each in objects if each["kind"] == "NetworkPolicy"]
    [policy] = [policy for policy in policies if selects(policy["podSelector"], target)]
    return any(
        port in [each["port"] for each in rule["ports"]]
        and any(
            peer.keys() == {"podSelector"} and selects(peer["podSelector"], source)
            for peer in rule.get("from", peers({}))
        )
        for rule in policy["ingress"]
    )


@pytest.mark.parametrize(
    ("values", "checksum"),
    [
        ({}, "4c038a407ba20cbdd13426408f7aa7b4b3696320ddd7d4f088d268f3970dd35a"),
        ({"mode": "replication"}, "ef6bf96ce11e204694f976b70bd50dd1f932956e1ec60827c4990d9b10b1ca69"),
    ],
)
def test_the_checksum_is_that_of_earlier_releases(values, checksum):
    """Another would restart every pod of whoever upgrades the chart."""
    assert templates(render(**values))["valkey"]["metadata"]["annotations"]["checksum/config"] == checksum


@BOTH_MODES
def test_backups_and_the_password_itself_leave_no_trace_in_the_pod_template(mode):
    first = render(mode=mode, auth={"password": "first"})
    second = render(mode=mode, auth={"password": "second"}, backup={"enabled": True})
    assert templates(first)["valkey"] == templates(second)["valkey"]


def test_values_from_before_these_features_get_their_defaults(tmp_path):
    """As under --reuse-values, which takes the defaults of the chart that was installed."""
    older = shutil.copytree(CHART, tmp_path / "chart")
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    for key in ("sidecars", "extraVolumes", "extraVolumeMounts", "backup", "restore"):
        del values[key]
    del values["auth"]["revision"], values["auth"]["previousPassword"], values["networkPolicy"]["sidecarClients"]
    (older / "values.yaml").write_text(yaml.safe_dump(values))
    assert render(older) == render()
    assert render(older, **EVERYTHING) == render(**EVERYTHING)


def test_a_revision_restarts_nothing_when_helm_reads_it_back_as_a_number():
    assert render(auth={"revision": 1798700183}) == render(auth={"revision": "1798700183"}) != render()


@BOTH_MODES
def test_no_job_is_taken_for_a_member(mode):
    objects = render(mode=mode, podLabels=APPLICATION, podDisruptionBudget={"enabled": True}, **EVERYTHING)
    jobs = templates(objects)
    del jobs["valkey"]
    assert jobs.keys() == {"backup", "check", "restore"}
    own = [each["spec"] for each in objects if each["metadata"]["name"] == "cache" and "spec" in each]
    selectors = [spec.get("selector") or spec["podSelector"] for spec in own]
    assert len(selectors) == 4
    for job in jobs.values():
        assert "shardwarden.io" not in json.dumps(job["metadata"])
        assert not any(selects(selector, job["metadata"]["labels"]) for selector in selectors)


@BOTH_MODES
def test_the_network_policies_let_through_just_what_is_needed(mode):
    policy = {"clients": peers(APPLICATION), "sidecarClients": peers(PROMETHEUS)}
    objects = render(mode=mode, networkPolicy=policy, **EVERYTHING)
    pods = {name: template["metadata"]["labels"] for name, template in templates(objects).items()}
    pods |= {"application": APPLICATION, "prometheus": PROMETHEUS}

    def sources(target, port):
        return {name for name, labels in pods.items() if may_reach(objects, labels, pods[target], port)}

    assert sources("valkey", 6379) == {"valkey", "backup", "application"}
    assert sources("valkey", 16379) == ({"valkey"} if mode == "cluster" else set())
    assert sources("valkey", 9121) == {"prometheus"}
    assert sources("restore", 6379) == {"valkey"}


@pytest.mark.parametrize(("clients", "is_open"), [([], True), (peers(APPLICATION), False)])
def test_a_sidecar_is_by_default_as_open_as_the_server(clients, is_open):
    objects = render(sidecars=[EXPORTER], networkPolicy={"clients": clients})
    member = templates(objects)["valkey"]["metadata"]["labels"]
    assert may_reach(objects, APPLICATION, member, 9121)
    assert may_reach(objects, PROMETHEUS, member, 9121) == is_open


def test_a_sidecar_can_override_the_security_context():
    own = EXPORTER | {"securityContext": {"readOnlyRootFilesystem": False}}
    server, sidecar = templates(render(sidecars=[own]))["valkey"]["spec"]["containers"]
    assert sidecar["securityContext"] == server["securityContext"] | own["securityContext"]


def test_an_existing_claim_is_used_and_not_made():
    objects = render(backup={"enabled": True, "existingClaim": "mine"}, restore={"set": "latest"})
    assert "PersistentVolumeClaim" not in [each["kind"] for each in objects]
    for job in ("backup", "restore"):
        assert templates(objects)[job]["spec"]["volumes"][0]["persistentVolumeClaim"] == {"claimName": "mine"}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"sidecars": [EXPORTER | {"name": "valkey"}]}, "the name valkey is taken"),
        ({"sidecars": [EXPORTER | {"ports": [{"containerPort": 6379}]}]}, "exporter cannot have the ports"),
        ({"sidecars": [{"name": "exporter"}]}, "image"),
        ({"backup": {"keep": 0}}, "keep"),
        ({"restore": {"set": "../other"}}, "restore.set"),
        ({"restore": {"set": "latest"}, "shardwarden": False}, "needs shardwarden"),
        ({"auth": {"password": "b", "previousPassword": "a"}}, "needs a new auth.revision"),
        ({"auth": {"existingSecret": "s", "previousPassword": "a", "revision": 1}}, "under the key previous-password"),
    ],
)
def test_bad_values_are_refused_by_name(values, cause):
    with pytest.raises(CommandError, match=cause):
        render(**values)
