"""Validation through the real API server, and that `shardwarden check` agrees with it."""

import copy
import json
import re

import pytest
import yaml
from examples import check, example, set_in_template
from other_webhook import other_webhook

from harness import ROOT, ApiError, eventually, wait_until

CASES = ROOT / "tests/cases"


def ids(text):
    return sorted(re.findall(r" \[([a-z-]+)\](?:$|\n)", text))


def verdict(result):
    """The ids that kubectl showed: of refusals, and of warnings."""
    lines = result.stderr.splitlines()
    refusals = ids("\n".join(line for line in lines if not line.startswith("Warning: ")))
    assert bool(refusals) == bool(result.returncode), result.stderr
    return refusals, ids("\n".join(line for line in lines if line.startswith("Warning: ")))


def forbid_pods(namespace):
    """Workloads can then be stored, and cost nothing."""
    namespace.create("resourcequotas", {"metadata": {"name": "no-pods"}, "spec": {"hard": {"pods": "0"}}})


def test_all_faults_come_in_one_answer_and_dry_runs_leave_nothing(namespace):
    workload = example("grouped")["StatefulSet/cache"]
    assert verdict(namespace.apply(workload, "--dry-run=server", check=False)) == ([], [])

    workload["spec"]["replicas"] = 7
    workload["spec"]["template"]["spec"]["nodeName"] = "node1"
    set_in_template(workload, zone_sprad="required")
    workload["spec"]["template"]["spec"]["volumes"] = [{"name": "data", "emptyDir": {}}]
    del workload["spec"]["volumeClaimTemplates"]
    result = namespace.apply(workload, check=False)
    assert verdict(result) == (["forced-together", "partial-shard", "unknown-key"], ["no-persistence"])
    assert "did you mean shardwarden.io/zone-spread?" in result.stderr
    assert "set spec.replicas to 6 or 8" in result.stderr
    assert not namespace.list("statefulsets") and not namespace.events()
    assert not namespace.find("configmaps", "shardwarden-cache")


@pytest.mark.parametrize("controller", ["", "team a"])
def test_a_controller_that_cannot_exist_is_refused(namespace, controller):
    workload = example("grouped")["StatefulSet/cache"]
    set_in_template(workload, controller=controller)
    assert verdict(namespace.apply(workload, check=False)) == (["bad-value"], [])


def test_an_old_fault_locks_nobody_out(namespace):
    forbid_pods(namespace)
    workload = example("grouped")["StatefulSet/cache"]
    # No installation has this id, so no webhook sees the fault come in.
    set_in_template(workload, controller="nobody", max_skew="lots")
    namespace.apply(workload)
    set_in_template(workload, controller="default")
    assert verdict(namespace.apply(workload, check=False)) == ([], ["bad-value"])
    set_in_template(workload, zone_spread="wide")
    assert verdict(namespace.apply(workload, check=False)) == (["bad-value"], ["bad-value"])
    namespace.kubectl("delete", "statefulset/cache", "--cascade=foreground", "--wait=false")
    wait_until(lambda: not namespace.find("statefulsets", "cache"), "it is deleted")


def test_a_scale_is_refused_for_a_fault_of_the_template_that_it_brings_out(namespace):
    forbid_pods(namespace)
    workload = example("statefulset-per-shard")["StatefulSet/cache-shard0"]
    workload["spec"]["replicas"] = 1
    workload["spec"]["template"]["spec"]["nodeName"] = "node1"
    namespace.apply(workload)

    def refused():
        result = namespace.kubectl("scale", "statefulset/cache-shard0", "--replicas=2", "--dry-run=server", check=False)
        assert verdict(result) == (["forced-together"], [])

    # The workload reaches shardwarden through a watch.
    eventually(refused)


def test_a_live_cluster_is_guarded(namespace):
    cluster = namespace.install(shards=2)
    cluster.wait_healthy()

    def scale(count):
        return namespace.kubectl("scale", "statefulset/cache", f"--replicas={count}", "--dry-run=server", check=False)

    def refusal(call, *arguments):
        with pytest.raises(ApiError) as caught:
            call(*arguments)
        return caught.value.message

    assert verdict(scale(3)) == (["partial-shard"], []) and "set spec.replicas to 2 or 4" in scale(3).stderr
    assert "set spec.replicas to 2 or 4" in refusal(namespace.patch, "statefulsets", "cache", {"spec": {"replicas": 3}})
    assert verdict(scale(2)) == verdict(scale(6)) == ([], [])
    assert verdict(scale(0)) == ([], ["stopped"])
    cluster.annotate(manage="heal")
    assert verdict(scale(2)) == (["slots-dropped"], []) and "set spec.replicas to 4 or 6" in scale(2).stderr
    assert ids(refusal(namespace.patch, "statefulsets", "cache", {"spec": {"replicas": 2}})) == ["slots-dropped"]

    for change in ({"cluster": "other"}, {"replicas-per-shard": "3"}, {"layout": "valkey-cli", "shards": "2"}):
        annotations = {f"shardwarden.io/{key}": value for key, value in change.items()}
        patch = {"spec": {"template": {"metadata": {"annotations": annotations}}}}
        assert ids(refusal(namespace.patch, "statefulsets", "cache", patch)) == ["reshuffle"]

    for labels in ({"valkey.io/shard-index": "1"}, {"valkey.io/node-index": None}, {"shardwarden.io/cluster": "x"}):
        assert ids(refusal(namespace.patch, "pods", "cache-0", {"metadata": {"labels": labels}})) == ["position-edited"]
    namespace.kubectl("label", "pod", "cache-0", "team=checkout")


def test_a_pod_whose_rule_another_webhook_removes_is_refused(namespace):
    pod = {
        "metadata": {"name": "cache-0", "annotations": {"shardwarden.io/cluster": "cache"}},
        "spec": {"containers": [{"name": "pause", "image": "lab.test/pause:1"}]},
    }
    assert "affinity" in namespace.create("pods", pod, dryRun="All")["spec"]

    def strip(review):
        return [{"op": "remove", "path": "/spec/affinity"}] if "affinity" in review["request"]["object"]["spec"] else []

    def outcome():
        try:
            return namespace.create("pods", pod, dryRun="All")["spec"]
        except ApiError as error:
            return ids(error.message)

    # shardwarden is called again after it, and so it takes a webhook that is called again too.
    with other_webhook(namespace, "mutating", "z-last", ["pods"], strip, reinvocationPolicy="IfNeeded"):
        wait_until(lambda: outcome() == ["rule-removed"], "the pod is refused")


@pytest.mark.variation
def test_a_pod_of_another_groups_statefulset_is_placed_with_a_warning(namespace):
    owner = {"apiVersion": "apps.kruise.io/v1beta1", "kind": "StatefulSet", "name": "cache", "uid": "1"}
    metadata = {"name": "cache-3", "annotations": {"shardwarden.io/cluster": "cache"}}
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata | {"ownerReferences": [owner | {"controller": True}]},
        "spec": {"containers": [{"name": "pause", "image": "lab.test/pause:1"}]},
    }
    result = namespace.apply(pod, "--dry-run=server", "-o", "json", check=False)
    assert verdict(result) == ([], ["unmanaged-owner"])
    assert json.loads(result.stdout)["metadata"]["labels"]["valkey.io/shard-index"] == "1"


def merge(target, patch):
    if not isinstance(patch, dict):
        return copy.deepcopy(patch)
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        merged[key] = merge(merged.get(key), value)
    return {key: value for key, value in merged.items() if value is not None}


def as_manifest(captured):
    """What a user would have written to get this object."""
    generated = dict.fromkeys(
        ["namespace", "uid", "resourceVersion", "creationTimestamp", "generation", "managedFields"]
    )
    applied = {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": None}}
    return merge(captured, {"status": None, "metadata": generated | applied})


def offline_cases():
    """Each workload case that needs no live state: what is there first, and the object under review."""
    for path in sorted(CASES.glob("workloads/*.yaml")):
        case = yaml.safe_load(path.read_text())
        if "record" in case or case.get("live"):
            continue
        request = json.loads((CASES / f"captured/{case['review']}.json").read_text())["request"]
        shared = merge(request["object"], case.get("both", {}))
        earlier = [merge(shared, other) for other in case.get("others", [])]
        if request["operation"] == "UPDATE":
            earlier.append(merge(merge(request["oldObject"], case.get("both", {})), case.get("old", {})))
        subject = as_manifest(merge(shared, case.get("object", {})))
        yield path.stem, [as_manifest(item) for item in earlier], subject, case["expect"]


def offline_verdict(binary, earlier, subject):
    assert (before := check(binary, earlier))["accepted"]
    findings = check(binary, [*earlier, subject])["findings"][len(before["findings"]) :]
    return tuple(sorted(f["id"] for f in findings if f["severity"] == level) for level in ("refused", "warning"))


def test_check_agrees_with_the_api_server_on_every_case(new_namespace, binary):
    cases, empty = list(offline_cases()), new_namespace()
    assert len(cases) > 40
    for name, earlier, subject, expect in cases:
        expected = (sorted(expect.get("refusals", [])), sorted(expect.get("warnings", [])))
        assert offline_verdict(binary, earlier, subject) == expected, name
        namespace = new_namespace() if earlier else empty
        if earlier:
            forbid_pods(namespace)
            namespace.apply(earlier)

        def agrees(namespace=namespace, subject=subject, expected=expected, name=name):
            assert verdict(namespace.apply(subject, "--dry-run=server", check=False)) == expected, name

        # The workloads that were just stored reach shardwarden through a watch.
        eventually(agrees)
        for resource in {item["kind"].lower() + "s" for item in earlier}:
            namespace.delete(resource, "")  # or their controllers would go on trying to create pods
