"""The recipes in manifests/examples/values, with the unmodified public charts. docs/recipes.md says how to get them."""

import base64
import json
import os
from pathlib import Path

import pytest
import yaml

from harness import ROOT, Writer, eventually, helm, kubectl, lab, run

RECIPES = ROOT / "manifests/examples/values"
PASSWORD = "recipe-password"
PAIRS = [{0, 1}, {2, 3}, {4, 5}]
VALKEY_IMAGE = {"registry": "lab.test", "repository": "valkey", "tag": "9"}
BITNAMI = {
    "image": {"registry": "lab.test", "repository": "bitnami", "tag": "9"},
    "global": {"security": {"allowInsecureImages": True}},
}
SMALL = {"persistence": {"size": "1Gi"}}
UNMETERED = {"resourcesPreset": "none"}  # the lab's nodes report no ephemeral storage

# What only the lab needs, and the ordinals that make each shard.
CLUSTERS = {
    "official-valkey": ({"image": VALKEY_IMAGE}, PAIRS),
    "cloudpirates-valkey": (
        {"image": VALKEY_IMAGE | {"imagePullPolicy": "Never"}, "auth": {"password": PASSWORD}, **SMALL},
        PAIRS,
    ),
    "cloudpirates-redis": (
        {
            "image": {"registry": "lab.test", "repository": "redis", "tag": "7.0", "pullPolicy": "Never"},
            "extraConfig": "dir /data",  # the working directory of the chart's own image
            "auth": {"password": PASSWORD},
            **SMALL,
        },
        [{0, 4}, {1, 5}, {2, 3}],
    ),
    # The lab's volumes are local, so drained pods stay Pending, and the chart's budget of one would end the drain.
    "bitnami-valkey-cluster": (
        {"password": PASSWORD, "valkey": UNMETERED, "pdb": {"maxUnavailable": 3}, **BITNAMI, **SMALL},
        PAIRS,
    ),
}

# Bitnami's image cannot be had in the lab. This takes the place of its entry point, which `valkey` does not use.
STAND_IN = """#!/bin/bash
password=$(<"$VALKEY_PASSWORD_FILE")
exec valkey-server /opt/bitnami/valkey/etc/valkey.conf --bind '*' --appendonly "$VALKEY_AOF_ENABLED" \\
    --requirepass "$password" --primaryauth "$password" --cluster-announce-ip "$VALKEY_CLUSTER_ANNOUNCE_IP"
"""


def chart(recipe):
    folder = Path(os.environ.get("SHARDWARDEN_CHARTS", "/nonexistent"), recipe)
    if not folder.is_dir():
        pytest.skip("NOT RUN: a public chart is not in $SHARDWARDEN_CHARTS; see docs/recipes.md")
    return folder.resolve()


def load_bitnami_image(folder):
    lab.command("rootfs", folder, "valkey-server", "valkey-cli", "bash")
    (folder / "bin/bash").symlink_to("/usr/local/bin/bash")
    entry_point = folder / "opt/bitnami/scripts/valkey-cluster/entrypoint.sh"
    entry_point.parent.mkdir(parents=True)
    entry_point.write_text(STAND_IN)
    entry_point.chmod(0o755)
    lab.command("image", "lab.test/bitnami:9", folder)


def install(namespace, recipe, values):
    namespace.create(
        "secrets",
        {"metadata": {"name": "cache-users"}, "data": {"default": base64.b64encode(PASSWORD.encode()).decode()}},
    )
    namespace.helm(
        "install", "cache", chart(recipe), "-f", RECIPES / f"{recipe}.yaml", "-f", "-", stdin=json.dumps(values)
    )


def render(recipe):
    return helm("template", "cache", chart(recipe), "-f", RECIPES / f"{recipe}.yaml")


def test_every_recipe_is_documented_and_tested():
    recipes = {path.stem for path in RECIPES.iterdir()}
    assert recipes == {*CLUSTERS, "bitnami-valkey", "ot-redis-cluster"}
    assert all(f"{recipe}.yaml" in (ROOT / "docs/recipes.md").read_text() for recipe in recipes)


@pytest.mark.parametrize("recipe", [*CLUSTERS, "bitnami-valkey"])
def test_check_accepts_the_rendered_chart(binary, recipe):
    [cluster] = json.loads(run(binary, "check", "-o", "json", "-", stdin=render(recipe)))["clusters"]
    assert len({(member["shard"], member["nodeIndex"]) for member in cluster["members"]}) == (
        6 if recipe in CLUSTERS else 3
    )


def test_check_accepts_what_the_ot_operator_would_make(binary):
    """The operator is not run. It copies its resource's annotations to two StatefulSets, as this test does."""
    [resource] = [document for document in yaml.safe_load_all(render("ot-redis-cluster")) if document]
    annotations = resource["metadata"]["annotations"] | {"redis.opstreelabs.in": "true"}
    workloads = [
        {
            "apiVersion": "apps/v1",
            "kind": "StatefulSet",
            "metadata": {"name": f"cache-{role}", "annotations": dict(annotations)},
            "spec": {
                "replicas": resource["spec"]["clusterSize"],
                "selector": {"matchLabels": {"role": role}},
                "template": {
                    "metadata": {"labels": {"role": role}, "annotations": dict(annotations)},
                    "spec": {"containers": [{"name": f"cache-{role}", "image": "redis"}]},
                },
            },
        }
        for role in ("leader", "follower")
    ]
    assert "cache-follower-2" in run(binary, "check", "-", stdin=yaml.safe_dump_all(workloads))


@pytest.mark.disruptive
@pytest.mark.parametrize("recipe", CLUSTERS)
def test_the_chart_forms_fails_over_and_drains(namespace, recipe, tmp_path):
    values, ordinals = CLUSTERS[recipe]
    if chart(recipe) and recipe.startswith("bitnami"):
        load_bitnami_image(tmp_path / "image")
    cluster = namespace.cluster("cache", 3, 1, password=PASSWORD)
    install(namespace, recipe, values)
    topology = cluster.wait_healthy(timeout=300)
    assert (
        sorted(({int(name.rpartition("-")[2]) for name in shard.names} for shard in topology.shards), key=min)
        == ordinals
    )
    assert all(len({member.host for member in shard.members}) == 2 for shard in topology.shards)
    cluster.write_keys()

    # The official chart gives pod 0 no primaryauth, so each pod of its shard gets a turn as the replica.
    for _ in range(2 if recipe == "official-valkey" else 1):
        [shard] = [shard for shard in topology.shards if any(name.endswith("-0") for name in shard.names)]
        cluster.delete_pod(shard.primary.name)
        cluster.wait_promoted(shard)
        topology = cluster.wait_healthy()

    node = topology.shards[0].primary.host
    with Writer(cluster) as writer:
        try:
            kubectl("drain", node, f"--pod-selector={cluster.selector}", "--delete-emptydir-data")
            writer.wait_progress()
        finally:
            kubectl("uncordon", node)
        cluster.wait_healthy()
    cluster.assert_no_key_lost()


@pytest.mark.disruptive
def test_bitnami_valkey_is_placed_and_labelled(namespace, tmp_path):
    if chart("bitnami-valkey"):
        load_bitnami_image(tmp_path / "image")
    install(
        namespace,
        "bitnami-valkey",
        {"auth": {"password": PASSWORD}, "primary": SMALL | UNMETERED, "replica": SMALL | UNMETERED, **BITNAMI},
    )
    cluster = namespace.cluster("cache", password=PASSWORD)

    def is_placed():
        pods = cluster.pods().values()
        assert sorted(pod["metadata"]["labels"]["shardwarden.io/role"] for pod in pods) == [
            "primary",
            "replica",
            "replica",
        ]
        assert len({pod["spec"]["nodeName"] for pod in pods}) == 3
        assert cluster.status()["phase"] == "Healthy"

    eventually(is_placed)
