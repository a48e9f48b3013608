"""The recipes in manifests/examples/values, with the unmodified public charts. docs/recipes.md says how to get them."""

import json
import os
from pathlib import Path

import pytest
import yaml
from secret_material import issue, secret

from harness import ROOT, Writer, eventually, helm, kubectl, lab, run, wait_until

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
BITNAMI_VALKEY = {"auth": {"password": PASSWORD}, "primary": SMALL | UNMETERED, "replica": SMALL | UNMETERED, **BITNAMI}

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

# Under `mode: replication`: what only the lab needs, and the pod that the chart makes primary.
REPLICATED = {
    "official-valkey-replication": (CLUSTERS["official-valkey"][0], "cache-valkey-0"),
    "cloudpirates-valkey-replication": (CLUSTERS["cloudpirates-valkey"][0], "cache-valkey-0"),
    "bitnami-valkey-replication": (BITNAMI_VALKEY, "cache-valkey-primary-0"),
}
PLACED = ["bitnami-valkey", "cloudpirates-valkey-sentinel"]

# Bitnami's image cannot be had in the lab. This takes the place of its entry point, which `valkey` does not use.
STAND_IN = """#!/bin/bash
password=$(<"$VALKEY_PASSWORD_FILE")
exec valkey-server /opt/bitnami/valkey/etc/valkey.conf --bind '*' --appendonly "$VALKEY_AOF_ENABLED" \\
    --requirepass "$password" --primaryauth "$password" --cluster-announce-ip "$VALKEY_CLUSTER_ANNOUNCE_IP"
"""


def chart(recipe):
    name = recipe.removesuffix("-replication").removesuffix("-sentinel")
    folder = Path(os.environ.get("SHARDWARDEN_CHARTS", "/nonexistent"), name)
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
    namespace.apply(secret("cache-users", {"default": PASSWORD, "replicator": "another-" + PASSWORD}))
    namespace.helm(
        "install", "cache", chart(recipe), "-f", RECIPES / f"{recipe}.yaml", "-f", "-", stdin=json.dumps(values)
    )


def render(recipe):
    return helm("template", "cache", chart(recipe), "-f", RECIPES / f"{recipe}.yaml")


def test_every_recipe_is_documented_and_tested():
    recipes = {path.stem for path in RECIPES.iterdir()}
    assert recipes == {*CLUSTERS, *REPLICATED, *PLACED, "ot-redis-cluster"}
    assert all(f"{recipe}.yaml" in (ROOT / "docs/recipes.md").read_text() for recipe in recipes)


@pytest.mark.parametrize("recipe", [*CLUSTERS, *REPLICATED, *PLACED])
def test_check_accepts_the_rendered_chart(binary, recipe):
    [cluster] = json.loads(run(binary, "check", "-o", "json", "-", stdin=render(recipe)))["clusters"]
    assert len({(member["shard"], member["nodeIndex"]) for member in cluster["members"]}) == (
        6 if recipe in CLUSTERS else 3
    )


@pytest.mark.parametrize("values", ["mode=cluster", "mode=replication", "restore.set=latest,appendOnly=false"])
def test_check_reads_all_of_the_example_chart(binary, values):
    for auth, expected in [("", "none"), ("password=a", "found"), ("existingSecret=a", "not-in-input")]:
        chart = [ROOT / "manifests/helm/valkey-cluster", f"--set={values},auth.{auth or 'password='}"]
        report = json.loads(run(binary, "check", "-o", "json", "-", stdin=helm("template", "cache", *chart)))
        assert [access["password"] for access in report["clusters"][0]["access"]] == [expected]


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
@pytest.mark.parametrize("recipe", REPLICATED)
def test_the_chart_without_cluster_mode_fails_over_drains_and_rolls_out(namespace, recipe, tmp_path):
    values, home = REPLICATED[recipe]
    if chart(recipe) and recipe.startswith("bitnami"):
        load_bitnami_image(tmp_path / "image")
    cluster = namespace.replication(password=PASSWORD)
    install(namespace, recipe, values)
    cluster.wait_healthy(timeout=300)
    roles = cluster.wait_led_by(home)
    assert len({member.host for member in roles.members}) == 3
    cluster.write_keys()

    with cluster.in_use():
        cluster.kill(home)
        cluster.wait_restarted(roles.primary)
        cluster.wait_led_by(home)

    with cluster.in_use("ioredis", "redis-py") as applications:
        try:
            kubectl("drain", roles.primary.host, f"--pod-selector={cluster.selector}", "--delete-emptydir-data")
            # Its volume keeps the home Pending, for longer than a liveness probe that asks for it would bear.
            meanwhile = eventually(lambda: cluster.topology(without=[home]))
            applications[0].wait_writes(1000)
            assert [m.id for m in cluster.topology(without=[home]).members] == [m.id for m in meanwhile.members]
        finally:
            kubectl("uncordon", roles.primary.host)
        cluster.wait_led_by(home)

        old = cluster.uids()
        namespace.kubectl("rollout", "restart", "statefulset")
        cluster.wait_replaced(old)
        cluster.wait_led_by(home)
        for application in applications:
            application.assert_no_write_failed()
    cluster.assert_no_key_lost()


def test_the_official_chart_with_tls_and_a_replication_user(namespace, tmp_path):
    """The chart gives pod 0 neither the user, nor its password, nor `tls-replication`."""
    recipe = "official-valkey-replication"
    values, home = REPLICATED[recipe]
    certificates, context = issue(tmp_path / "ca")
    namespace.apply(secret("certs", certificates))
    tls = {"enabled": True, "existingSecret": "certs", "serverPublicKey": "tls.crt", "serverKey": "tls.key"}
    users = {"aclUsers": {"replicator": {"permissions": "+psync +replconf +ping"}}}
    cluster = namespace.replication(password=PASSWORD, tls=context)
    install(namespace, recipe, values | {"tls": tls, "auth": users, "replica": {"replicationUser": "replicator"}})
    cluster.wait_led_by(home)
    cluster.write_keys()
    namespace.kubectl("annotate", "statefulset/cache-valkey", "shardwarden.io/failback=false")
    cluster.evict(home)
    assert cluster.wait_healthy().primary.name != home
    cluster.write_keys(prefix="away")
    namespace.kubectl("annotate", "statefulset/cache-valkey", "shardwarden.io/failback-")
    cluster.wait_led_by(home)
    cluster.assert_no_key_lost()


def assert_placed_and_labelled(cluster):
    """Returns the roles."""
    roles = cluster.assert_whole()
    assert all(m.labels["shardwarden.io/role"] == ("primary" if m.is_primary else "replica") for m in roles.members)
    assert len({member.host for member in roles.members}) == 3
    assert cluster.status()["phase"] == "Healthy"
    assert not cluster.namespace.find("services", "cache-rw")
    return roles


@pytest.mark.disruptive
def test_bitnami_valkey_is_placed_and_labelled(namespace, tmp_path):
    if chart("bitnami-valkey"):
        load_bitnami_image(tmp_path / "image")
    install(namespace, "bitnami-valkey", BITNAMI_VALKEY)
    cluster = namespace.replication(password=PASSWORD)
    eventually(lambda: assert_placed_and_labelled(cluster))


@pytest.mark.disruptive
def test_a_chart_with_sentinel_is_placed_and_its_labels_follow_the_sentinels(namespace, tmp_path):
    recipe = "cloudpirates-valkey-sentinel"
    if chart(recipe):
        lab.load_sentinel_image(tmp_path / "image")
    image = VALKEY_IMAGE | {"tag": "9-full", "imagePullPolicy": "Never"}
    sentinel = {"image": image | {"pullPolicy": "Never"}}
    install(namespace, recipe, {"image": image, "sentinel": sentinel, "auth": {"password": PASSWORD}, **SMALL})
    cluster = namespace.replication(password=PASSWORD)
    old = eventually(lambda: assert_placed_and_labelled(cluster), timeout=300).primary

    def fail_over():
        with cluster.connect(old.ip, port=26379) as connection:
            assert len(connection.call("SENTINEL", "SENTINELS", "mymaster")) == 2
            connection.call("SENTINEL", "FAILOVER", "mymaster")

    eventually(fail_over)
    wait_until(lambda: assert_placed_and_labelled(cluster).primary.name != old.name, "the labels follow the Sentinels")
