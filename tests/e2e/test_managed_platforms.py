"""What managed platforms demand: no grant to everyone, selectors that stay ours, and doing without the binding hook."""

import json
import re

import pytest
from test_zones import small_example, zone_in_env, zone_in_valkey, zone_of

from harness import ROOT, CommandError, Writer, api, eventually, kubectl, run, wait_until
from harness.installation import CHART

pytestmark = pytest.mark.variation

HEARTBEAT = "shardwarden.io/heartbeat"


def documented_role():
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/security.md").read_text(), re.DOTALL)
    [role] = [block for block in blocks if "name: valkey-team" in block]
    return role


def kubeconfig_with(namespace, folder, kind, role):
    """For a new account that has this role in the namespace, and nothing else."""
    namespace.kubectl("create", "serviceaccount", role)
    namespace.kubectl("create", "rolebinding", role, f"--{kind}={role}", f"--serviceaccount={namespace.name}:{role}")
    config = json.loads(kubectl("config", "view", "--flatten", "--minify", "-o", "json"))
    config["users"][0]["user"] = {"token": namespace.kubectl("create", "token", role).strip()}
    config["contexts"][0]["context"]["namespace"] = namespace.name
    (folder / role).write_text(json.dumps(config))
    return folder / role


def annotations_of_record(namespace):
    return namespace.get("configmaps", "shardwarden-cache")["metadata"].get("annotations", {})


def test_a_team_needs_no_right_outside_its_namespace(namespace, new_installation, binary, tmp_path):
    warden = new_installation(namespace, replicas=1)
    namespace.apply(documented_role())
    kubeconfig = kubeconfig_with(namespace, tmp_path, "role", "valkey-team")
    viewer, editor = (kubeconfig_with(namespace, tmp_path, "clusterrole", role) for role in ("view", "edit"))
    cluster = namespace.install(shards=1, persistence=True, **warden.as_owner())
    [shard] = cluster.wait_healthy().shards
    lease = ["get", f"lease/{warden.name}", "-n", warden.namespace]
    assert "Forbidden" in kubectl("--kubeconfig", kubeconfig, *lease, check=False).stderr

    def as_team(*arguments, **options):
        return run(binary, "--kubeconfig", kubeconfig, *arguments, **options)

    def shown():
        return json.loads(as_team("status", "cache", "-o", "json"))

    assert "cache: Healthy\n" in eventually(lambda: as_team("status", "cache", "--wait"))
    old, new = shard.primary.name, shard.replicas[0].name
    assert "cache: Healthy\n" in run(binary, "--kubeconfig", viewer, "status", "cache")
    assert "Healthy" in run(binary, "--kubeconfig", viewer, "history", "cache")
    assert "Delete claim" in run(binary, "--kubeconfig", editor, "replace", new, "--dry-run")
    with Writer(cluster):
        as_team("promote", new)
        assert cluster.wait_healthy().shards[0].primary.name == new
        uid = namespace.get("persistentvolumeclaims", f"data-{new}")["metadata"]["uid"]
        as_team("replace", new, "--yes")
        assert cluster.wait_healthy().shards[0].primary.name == old
    assert namespace.get("persistentvolumeclaims", f"data-{new}")["metadata"]["uid"] != uid
    cluster.assert_no_key_lost()

    # The last heartbeat is still recent, but no further one comes.
    warden.scale(0)
    uids = cluster.uids()
    for unsafe in (["replace", new, "--yes"], ["promote", new]):
        refused = as_team(*unsafe, check=False)
        assert (refused.returncode, "cannot tell whether that is safe" in refused.stderr) == (1, True)
    assert cluster.uids() == uids
    assert as_team("status", "cache", "--wait", "--timeout=1s", check=False).returncode == 1
    wait_until(lambda: shown()["freshness"] == "stale", "the record is stale")
    assert "its last heartbeat was at" in shown()["doubt"]

    warden.upgrade(rbac={"publicLease": True}, replicas=0)
    warden.scale(1)
    wait_until(lambda: HEARTBEAT not in annotations_of_record(namespace), "the heartbeat is removed")
    assert "cache: Healthy\n" in as_team("status", "cache", "--wait")
    warden.scale(0)
    assert "nobody holds Lease" in shown()["doubt"]


def test_an_upgrade_takes_back_selectors_that_aks_has_rewritten(namespace, new_installation):
    if run("helm", "version", "--template={{.Version}}").startswith("v3."):
        pytest.skip("HELM 3 DOES NOT APPLY ON THE SERVER, so it has no conflict to test")
    warden = new_installation(namespace, replicas=0)

    def selectors():
        return [hook["namespaceSelector"] for hook in api.get("mutatingwebhookconfigurations", warden.name)["webhooks"]]

    # What its enforcer has done to an installation that lacked the annotation.
    ours, theirs = selectors(), {"key": "control-plane", "operator": "NotIn", "values": ["true"]}
    patch = [{"op": "add", "path": "/webhooks/0/namespaceSelector/matchExpressions/-", "value": theirs}]
    as_enforcer = ["--field-manager=admissionsenforcer", "--type=json", "-p", json.dumps(patch)]
    kubectl("patch", "mutatingwebhookconfiguration", warden.name, *as_enforcer)
    with pytest.raises(CommandError, match="admissionsenforcer"):
        warden.upgrade()
    warden.helm("upgrade", warden.name, CHART, "--reset-then-reuse-values", "--force-conflicts")
    assert selectors() == ours
    warden.upgrade(log={"level": "debug"})


@pytest.mark.parametrize("waits", ["true", "false"])
def test_without_the_binding_hook_zones_come_from_the_reconciler(namespace, new_installation, waits):
    warden = new_installation(namespace, replicas=1, webhook={"binding": False})
    eventually(lambda: namespace.apply(small_example(controller=warden.name, wait_for_zone=waits)))
    cluster = namespace.cluster("cache", 1, 1)
    topology = cluster.wait_healthy()
    cluster.assert_placed(topology)
    assert len({zone_of(member.pod) for member in topology.members}) == 2
    for member in topology.members:
        zone = zone_of(member.pod)
        wait_until(lambda m=member, zone=zone: zone_in_valkey(cluster, m.name) == zone, "Valkey has its zone")
        assert namespace.get("pods", member.name)["metadata"]["annotations"]["shardwarden.io/zone"] == zone
        assert zone_in_env(member.pod) in ([zone] if waits == "true" else [zone, ""])
    assert warden.metric(warden.leader(), "shardwarden_admission_duration_seconds_count", hook="binding") == 0
