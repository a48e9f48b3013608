"""`mode: replication`: adoption, logins between the servers, the two Services, and what is refused."""

import json
import re

import pytest
from examples import set_in_template
from replicated import NO_FAILBACK, QUICK_SYNC, install_for
from secret_material import issue, secret
from sentinels import Sentinels
from test_validation import verdict

from harness import ROOT, eventually, lab, variation, wait_until

# Adoption


def install_unmanaged(namespace):
    cluster = namespace.install_replication(shardwarden=False, extraConfig=QUICK_SYNC)
    roles = eventually(cluster.assert_whole)
    cluster.write_keys()
    return cluster, roles


def processes(roles):
    return {member.name: member.id for member in roles.members}


@pytest.mark.variation  # the next test ends in an adoption too
@pytest.mark.parametrize("primary", ["cache-0", "cache-2"], ids=["the home leads", "after a failover by hand"])
def test_a_running_primary_is_adopted_without_a_restart(namespace, primary):
    cluster, roles = install_unmanaged(namespace)
    if primary != cluster.home:
        cluster.call(primary, "REPLICAOF", "NO", "ONE")
        for name in set(cluster.pods()) - {primary}:
            cluster.call(name, "REPLICAOF", roles[primary].ip, 6379)
        roles = eventually(cluster.assert_whole)
    full_syncs = cluster.info(primary)["sync_full"]

    with cluster.connect(roles.primary.ip) as old_client:
        cluster.annotate(cluster="cache", mode="replication", failback="false")
        assert processes(cluster.wait_led_by(primary)) == processes(roles)
        assert old_client.call("SET", "still", "connected") == "OK"
    assert cluster.info(primary)["sync_full"] == full_syncs

    with cluster.in_use():
        cluster.kill(primary)
        cluster.wait_restarted(roles.primary)
        assert cluster.wait_healthy().primary.name != primary
    cluster.assert_no_key_lost()


@pytest.mark.cures("TwoPrimaries")
def test_two_primaries_with_keys_are_left_alone_until_a_person_decides(namespace):
    cluster, roles = install_unmanaged(namespace)
    cluster.call("cache-1", "REPLICAOF", "NO", "ONE")
    for name in ("cache-0", "cache-1"):
        cluster.call(name, "SET", "only-on", name)

    cluster.annotate(cluster="cache", mode="replication")
    cluster.wait_warning("TwoPrimaries", "cache-0", "cache-1", "REPLICAOF")
    for name in ("cache-0", "cache-1"):
        cluster.wait_observed(name)
        assert cluster.member(name).is_primary
        assert (cluster.call(name, "GET", "only-on"), cluster.call(name, "DBSIZE")) == (name, len(cluster.written) + 1)
    assert cluster.member("cache-2").follows(roles.primary)
    assert cluster.behind("rw") == []

    cluster.call("cache-1", "REPLICAOF", roles.primary.ip, 6379)
    assert processes(cluster.wait_led_by("cache-0")) == processes(roles)
    with cluster.in_use("ioredis"):
        cluster.wait_no_note("TwoPrimaries")
    cluster.assert_no_key_lost()


def fail_over_by_sentinel(cluster, name):
    """Sentinel chooses by priority, and learns of a change of that within 10 s."""
    for each in cluster.pods():
        cluster.call(each, "CONFIG", "SET", "replica-priority", 1 if each == name else 0)

    def fail_over():
        with cluster.connect(cluster.wait_healthy().primary.ip, port=26379) as sentinel:
            replicas = sentinel.call("SENTINEL", "REPLICAS", "cache")
            assert sorted(each[each.index("slave-priority") + 1] for each in replicas) == ["0", "1"]
            sentinel.call("SENTINEL", "FAILOVER", "cache")

    eventually(fail_over)
    cluster.wait_led_by(name)
    wait_until(lambda: cluster.behind("rw") == [name], "the Service follows the Sentinels")


@pytest.mark.variation
@pytest.mark.disruptive
def test_moving_from_sentinel(namespace, tmp_path):
    """The steps of docs/replication.md, with the Sentinels as sidecars."""
    image = lab.load_sentinel_image(tmp_path / "image")
    old = Sentinels(namespace, image, persistence=True)
    old.wait_led_by(old.home)
    keys = old.write_keys()

    old.annotate(cluster="cache", mode="replication", manage="observe")
    wait_until(lambda: old.behind("rw") == [old.home], "the Service leads to the primary")
    fail_over_by_sentinel(old, "cache-1")
    fail_over_by_sentinel(old, old.home)
    assert not namespace.events("Promote") + namespace.events("Fence")

    for pod in old.pods().values():
        with old.connect(pod["status"]["podIP"], port=26379) as sentinel:
            sentinel.call("SENTINEL", "REMOVE", "cache")
    uids = old.uids()
    plain = namespace.render(shards=1, replicas=2, mode="replication", shardwarden=False, image=image, persistence=True)
    template = {"op": "replace", "path": "/spec/template", "value": plain["StatefulSet"]["spec"]["template"]}
    namespace.kubectl("patch", "statefulset/cache", "--type=json", "-p", json.dumps([template]))
    cluster = namespace.replication(selector=old.selector)
    cluster.written |= keys
    cluster.wait_replaced(uids)

    cluster.annotate(manage="full")
    cluster.wait_led_by(cluster.home)
    with cluster.in_use("ioredis") as [application]:
        cluster.evict(cluster.home)
        cluster.wait_led_by(cluster.home)
        application.assert_no_write_failed()
    cluster.assert_no_key_lost()


# Logins

TLS = "--port 0 --tls-port 6379 --tls-cert-file /tls/tls.crt --tls-key-file /tls/tls.key --tls-ca-cert-file /tls/ca.crt"
REPLICATOR_PASSWORD = "only-for-copies"
REPLICATOR = f"--user replicator on '>{REPLICATOR_PASSWORD}' +psync +replconf +ping"
AS_REPLICATOR = f"--masteruser replicator --masterauth {REPLICATOR_PASSWORD}"
# What every pod is given, and what only those that start as replicas are.
LOGINS = {
    "a password": ("", '--masterauth "$VALKEY_PASSWORD"'),
    "a replication user": (REPLICATOR, AS_REPLICATOR),
    "TLS and a replication user": (f"{TLS} {REPLICATOR}", f"{AS_REPLICATOR} --tls-replication yes"),
}


@pytest.mark.parametrize("login", [*map(variation, list(LOGINS)[:-1]), list(LOGINS)[-1]])
def test_the_home_can_follow_though_only_replicas_are_told_how_to_log_in(namespace, shardwarden, login, tmp_path):
    """As in the official chart, where the replicas also announce names in place of their addresses."""
    for_all, for_replicas = LOGINS[login]
    script = f"""[ $POD_NAME = cache-0 ] ||
            set -- --replicaof cache-0.$POD_DOMAIN 6379 --replica-announce-ip $POD_NAME.$POD_DOMAIN {for_replicas}
        exec valkey-server /etc/valkey/valkey.conf --requirepass "$VALKEY_PASSWORD" {for_all} "$@" """
    objects = namespace.render(
        shards=1, replicas=1, password="clients", mode="replication", annotations=NO_FAILBACK, extraConfig=QUICK_SYNC
    )
    spec = objects["StatefulSet"]["spec"]["template"]["spec"]
    spec["containers"][0]["command"] = ["sh", "-c", script]
    cluster = namespace.replication(replicas=1, password="clients")
    if TLS in for_all:
        certificates, cluster.access["tls"] = issue(tmp_path / "ca")
        own = {"ssl_certfile": str(tmp_path / "ca/tls.crt"), "ssl_keyfile": str(tmp_path / "ca/tls.key")}
        cluster.client_options = {"ssl": True, "ssl_cert_reqs": "none", **own}
        namespace.apply(secret("tls", certificates))
        spec["volumes"].append({"name": "tls", "secret": {"secretName": "tls"}})
        spec["containers"][0]["volumeMounts"].append({"name": "tls", "mountPath": "/tls"})
    namespace.apply(list(objects.values()))
    roles = cluster.wait_led_by(cluster.home)
    cluster.write_keys()

    with cluster.in_use() as application:
        cluster.kill(cluster.home)
        cluster.wait_restarted(roles.primary)
        cluster.wait_led_by("cache-1")
        application.wait_working()
        cluster.annotate(failback=None)
        cluster.wait_led_by(cluster.home)
    cluster.assert_no_key_lost()
    assert REPLICATOR_PASSWORD not in shardwarden.logs() + str(cluster.record()) + str(namespace.events())


@pytest.mark.variation
def test_the_rights_that_the_guide_lists_are_enough(namespace):
    [rights] = re.findall(r"ACL user needs `(.*?)`", (ROOT / "docs/replication.md").read_text())
    cluster = namespace.install_replication(
        password="shared",
        annotations={"shardwarden.io/auth-user": "shardwarden"},
        extraConfig=f"{QUICK_SYNC}\nuser shardwarden on >shared {rights}",
    )
    roles = cluster.wait_led_by(cluster.home)
    cluster.write_keys()
    with cluster.in_use():
        cluster.kill(cluster.home)
        cluster.wait_restarted(roles.primary)
        cluster.wait_led_by(cluster.home)
    cluster.assert_no_key_lost()
    assert namespace.events("Promote") and namespace.events("Failback")
    assert "user=shardwarden" in cluster.call(cluster.home, "CLIENT", "LIST")
    log = [entry for name in cluster.pods() for entry in cluster.call(name, "ACL", "LOG")]
    denied = {entry[entry.index("object") + 1] for entry in log}
    assert {command for command in denied if not command.startswith("cluster|")} <= {"acl|users"}


# The Services


@pytest.mark.cures("ServiceFailed")
def test_the_services_are_kept_true_and_a_foreign_one_is_left_alone(namespace):
    spec = {"selector": {"app": "other"}, "ports": [{"port": 80}]}
    foreign = namespace.create("services", {"metadata": {"name": "cache-rw"}, "spec": spec})
    cluster = namespace.install_replication(extraConfig=QUICK_SYNC)
    cluster.wait_warning("ServiceFailed", "cache-rw")
    roles = eventually(cluster.assert_whole)
    cluster.write_keys()
    assert namespace.get("services", "cache-rw") == foreign
    namespace.delete("services", "cache-rw")
    cluster.wait_led_by(cluster.home)
    cluster.wait_no_note("ServiceFailed")

    owner = namespace.get("statefulsets", "cache")["metadata"]["uid"]
    for name in ("cache-rw", "cache-ro"):
        old = namespace.delete("services", name)["metadata"]
        assert [reference["uid"] for reference in old["ownerReferences"]] == [owner]
        wait_until(
            lambda old=old: namespace.get("services", old["name"])["metadata"]["uid"] != old["uid"], "it is back"
        )
    cluster.wait_healthy()
    cluster.assert_no_key_lost()

    # A replica that answers, and cannot reach its primary, would serve stale keys.
    stale, fresh = roles.replicas
    with lab.separated(stale.pod, [roles.primary.pod]):
        cluster.write_keys(prefix="late", without=[stale.name])
        wait_until(lambda: cluster.behind("ro") == [fresh.name], "only the replica in sync takes reads")

        def reads_late_keys():
            for _ in range(10):
                with cluster.connect_through("ro") as connection:
                    assert connection.call("GET", "late:0") == cluster.written["late:0"]

        eventually(reads_late_keys)
    cluster.wait_led_by(cluster.home)

    namespace.uninstall(cluster)
    wait_until(lambda: not namespace.list("services"), "the Services have gone with the workload")


@pytest.mark.variation
@pytest.mark.cures("ServiceFailed")
def test_without_the_right_to_keep_services_it_still_fails_over_and_says_so(namespace, new_installation):
    warden = new_installation(namespace, replicas=1, rbac={"services": False})
    cluster = install_for(warden, namespace)
    cluster.wait_warning("ServiceFailed", "rbac.services")
    roles = eventually(cluster.assert_whole)
    cluster.write_keys()
    wait_until(lambda: cluster.status()["summary"].count("2 of 2"), "shardwarden has seen the replicas in sync")

    cluster.kill(cluster.home)
    successor = cluster.wait_promoted(roles)
    wait_until(lambda: cluster.assert_whole().primary.labels["shardwarden.io/role"] == "primary", "the label moves")
    assert [service["metadata"]["name"] for service in namespace.list("services")] == ["cache"]

    warden.upgrade(rbac={"services": True})
    cluster.wait_led_by(successor.name)
    cluster.wait_no_note("ServiceFailed")
    cluster.assert_no_key_lost()


# What cannot work


@pytest.mark.variation
@pytest.mark.cures("ClusterModeOn")
def test_cluster_mode_in_a_file_that_admission_cannot_see(namespace):
    cluster = namespace.install_replication(
        replicas=1, extraConfig=f"{QUICK_SYNC}\nreplicaof no one\ncluster-enabled yes"
    )
    cluster.wait_warning("ClusterModeOn", "cache-0", "cluster-enabled")
    assert cluster.behind("rw") == []

    old = cluster.uids()
    namespace.upgrade("cache", extraConfig=QUICK_SYNC)
    cluster.wait_replaced(old)
    with cluster.in_use("ioredis"):
        cluster.wait_no_note("ClusterModeOn")
    cluster.assert_no_key_lost()


def test_what_cannot_work_is_refused_on_apply(namespace):
    def refusals(change):
        workload = namespace.render(shards=1, replicas=1, persistence=True, mode="replication")["StatefulSet"]
        change(workload, workload["spec"]["template"]["spec"]["containers"])
        return verdict(namespace.apply(workload, "--dry-run=server", check=False))[0]

    sentinel = {"name": "sentinel", "image": "lab.test/valkey:9", "command": ["valkey-sentinel", "/sentinel.conf"]}
    in_cluster_mode = {"command": ["valkey-server", "--cluster-enabled", "yes"]}
    assert refusals(lambda workload, containers: None) == []
    assert refusals(lambda _, containers: containers[0].update(in_cluster_mode)) == ["cluster-mode-on"]
    assert refusals(lambda _, containers: containers.append(sentinel)) == ["sentinel"]
    assert refusals(lambda workload, _: set_in_template(workload, cluster="1st")) == ["service-name"]

    cluster = namespace.install_replication(replicas=1, persistence=True, extraConfig=QUICK_SYNC)
    cluster.wait_healthy()
    wait_until(
        lambda: "mode-change" in refusals(lambda workload, _: set_in_template(workload, mode="cluster")),
        "a change of mode is refused",
    )
