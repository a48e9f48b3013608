"""Getting into Valkey without being told how, in the shapes that the public charts render."""

import base64
import json
import re
import secrets

import pytest
from secret_material import issue, secret

from harness import REDIS, ROOT, VALKEY, eventually, lab, variation, wait_until
from local_server import process_status

GUIDE = (ROOT / "docs/access.md").read_text()
ACL = re.findall(r"```text\n(.*?)```", GUIDE, re.DOTALL)
SERVER = 'exec "$(command -v valkey-server || command -v redis-server)" --cluster-enabled yes --appendonly yes'
SETTINGS = ("container", "port", "auth_secret", "auth_user", "tls_secret", "tls_server_name")
EXPORTER = {
    "name": "metrics",
    "image": "lab.test/pause:1",
    "command": ["sh", "-c", "while :; do echo 'HTTP/1.1 400 Bad Request' | nc -l -p 9121; done"],
    "ports": [{"name": "http-metrics", "containerPort": 9121}],
}


def image_name(image):
    return f"{image['repository']}:{image['tag']}"


def secret_volume(name, **options):
    return {"name": name, "secret": {"secretName": name, **options}}


def statefulset(namespace, containers, volumes, init_containers=(), persistence=False, **settings):
    """One shard of two. The last container is the server, and gets the data volume."""
    workload = namespace.render(shards=1, persistence=persistence)["StatefulSet"]
    workload["metadata"]["annotations"] = {"shardwarden.io/" + k.replace("_", "-"): v for k, v in settings.items()}
    spec = workload["spec"]["template"]["spec"]
    containers[-1].setdefault("volumeMounts", []).append({"name": "data", "mountPath": "/data"})
    containers[-1]["workingDir"] = "/data"
    spec |= {"containers": containers, "initContainers": list(init_containers), "terminationGracePeriodSeconds": 2}
    spec["volumes"] = [volume for volume in spec["volumes"] if volume["name"] == "data"] + volumes
    return workload


def assert_fault(cluster, problem, *words, **settings):
    """With these live settings and no others, the status and an Event name the fault, and the guide has it."""
    cluster.annotate(**dict.fromkeys(SETTINGS) | settings)

    def says_what_to_set():
        message = cluster.wait_note(problem, timeout=0)
        assert all(word in message for word in words), message

    eventually(says_what_to_set)
    assert cluster.namespace.wait_event(problem)["type"] == "Warning"
    assert f"| `{problem}` |" in GUIDE


def assert_cured(cluster, **settings):
    """With these live settings and no others, it is healthy again."""
    cluster.annotate(**dict.fromkeys(SETTINGS) | settings)
    cluster.wait_healthy()


def assert_never_shown(shardwarden, cluster, *hidden):
    shown = [shardwarden.logs(), json.dumps(cluster.record()), json.dumps(cluster.namespace.events())]
    shown += [shardwarden.metrics_text(pod) for pod in shardwarden.pods()]
    assert all(cluster.namespace.name in text for text in (shown[0], shown[2], "".join(shown[3:])))
    for text in hidden:
        assert text not in "".join(shown)
        assert base64.b64encode(text.encode()).decode()[:-4] not in "".join(shown)


@pytest.mark.cures(
    "TlsNameMismatch", "TlsRequired", "TlsHandshakeFailed", "TlsSecretInvalid", "ClientCertificateRefused"
)
def test_mutual_tls_with_a_password_file_and_their_rotation(namespace, shardwarden, tmp_path):
    """Bitnami's password file, and CloudPirates' ports. The flags are in a script from a ConfigMap."""
    script = f"""{SERVER} --port 0 --tls-port 6380 --cluster-port 16379 --tls-cluster yes --tls-replication yes \
        --tls-cert-file /certs/tls.crt --tls-key-file /certs/tls.key --tls-ca-cert-file /certs/ca.crt \
        --requirepass "$(cat $VALKEY_PASSWORD_FILE)" """
    server = {
        "name": "cache-server",
        "image": image_name(VALKEY),
        "command": ["sh", "/start/start.sh"],
        "env": [{"name": "VALKEY_PASSWORD_FILE", "value": "/auth/password"}],
        "ports": [{"name": "cluster", "containerPort": 16379}, {"name": "tcp-redis", "containerPort": 6380}],
        "volumeMounts": [{"name": name, "mountPath": f"/{name}/"} for name in ("start", "auth", "certs")],
    }
    volumes = [{"name": "start", "configMap": {"name": "start"}}, *map(secret_volume, ("auth", "certs", "ca", "other"))]
    passwords = [secrets.token_hex(12), secrets.token_hex(12)]
    (first, first_client), (second, second_client) = issue(tmp_path / "first"), issue(tmp_path / "second")
    namespace.create("configmaps", {"metadata": {"name": "start"}, "data": {"start.sh": script}})
    namespace.apply(
        [
            secret("auth", {"password": passwords[0] + "\n"}),
            secret("certs", first),
            secret("ca", {"ca.crt": first["ca.crt"]}),
            secret("other", second),
            statefulset(namespace, [EXPORTER, server], volumes, persistence=True),
        ]
    )
    cluster = namespace.cluster("cache", 1, 1, port=6380, password=passwords[0], tls=first_client)
    [shard] = cluster.wait_healthy().shards
    cluster.write_keys(200)

    # With one shard Valkey cannot fail over by itself, so this one is shardwarden's.
    cluster.delete_pod(shard.primary.name)
    cluster.wait_promoted(shard)
    cluster.wait_healthy()

    assert_fault(cluster, "TlsNameMismatch", "other.test", "tls-server-name", tls_server_name="other.test")
    assert_cured(cluster, tls_server_name="a.cache.test")
    assert_fault(cluster, "TlsRequired", "tls-secret", tls_secret="none")
    assert_cured(cluster, tls_secret="certs")
    assert_fault(cluster, "TlsHandshakeFailed", "does not verify", tls_secret="other")
    assert_cured(cluster, tls_secret="certs")
    assert_fault(cluster, "TlsSecretInvalid", "Secret auth", tls_secret="auth")
    assert_cured(cluster, tls_secret="certs")
    assert_fault(cluster, "ClientCertificateRefused", "tls-secret", tls_secret="ca", tls_server_name="a.cache.test")
    assert_cured(cluster, tls_secret="certs", tls_server_name="a.cache.test")
    assert_cured(cluster)

    namespace.apply([secret("auth", {"password": passwords[1] + "\n"}), secret("certs", second)])
    # The servers still have the old ones, so a new connection needs what last worked.
    for name in cluster.pods():
        cluster.call(name, "CLIENT", "KILL", "TYPE", "normal")
    cluster.call("cache-0", "CONFIG", "SET", "cluster-allow-replica-migration", "yes")
    wait_until(
        lambda: cluster.call("cache-0", "CONFIG", "GET", "cluster-allow-replica-migration")[1] == "no",
        "shardwarden is back in",
    )
    namespace.kubectl("delete", "pods", "--all")
    cluster.access |= {"password": passwords[1], "tls": second_client}
    cluster.wait_healthy()
    cluster.assert_no_key_lost()
    assert_never_shown(shardwarden, cluster, *passwords, first["tls.key"].splitlines()[1])


def test_keys_move_between_servers_that_speak_tls_only_to_clients(namespace, tmp_path):
    files, _ = issue(tmp_path / "ca")
    flags = """--protected-mode no --port 6379 --tls-port 6380
        --tls-cert-file /certs/tls.crt --tls-key-file /certs/tls.key --tls-ca-cert-file /certs/ca.crt"""
    server = {
        "name": "redis",
        "image": image_name(REDIS),
        "command": ["redis-server", "--cluster-enabled", "yes", *flags.split()],
        "volumeMounts": [{"name": "certs", "mountPath": "/certs"}],
    }
    namespace.apply([secret("certs", files), statefulset(namespace, [server], [secret_volume("certs")])])
    cluster = namespace.cluster("cache", 1, 1)
    cluster.wait_healthy()
    assert ":6380 " in cluster.call("cache-0", "CLIENT", "LIST")
    cluster.write_keys(200)
    cluster.scale(2)
    cluster.wait_even()
    cluster.assert_no_key_lost()


def test_the_acl_grants_just_the_cluster_commands_that_are_sent():
    """Some are sent only in rare repairs, which the next test does not stage."""
    sources = [*(ROOT / "server/reconcile").glob("*.c"), ROOT / "server/valkey/probe.c"]
    sent = {word for path in sources for word in re.findall(r'"CLUSTER(?: |", ")([A-Z-]+)', path.read_text())}
    assert {word.upper() for word in re.findall(r"\+cluster\|([a-z-]+)", "".join(ACL))} == sent


@pytest.mark.cures("CommandDenied")
@pytest.mark.parametrize("image", [VALKEY, variation(REDIS)], ids=["valkey", "redis"])
def test_the_smallest_acl_forms_scales_and_fails_over(namespace, shardwarden, image):
    """As in the official chart, only an init container mounts the users' Secret. The ACL is the guide's."""
    common, since_valkey_9 = ACL
    rule = " ".join((common + (since_valkey_9 if image == VALKEY else "")).split())
    ours, admins = secrets.token_hex(12), secrets.token_hex(12)
    setup = {
        "name": "setup",
        "image": image_name(image),
        "command": [
            "sh",
            "-c",
            'echo "$0" | sed "s/PASSWORD/$(cat /users/shardwarden)/; s/ADMINS/$(cat /users/default)/g" >/data/conf',
        ],
        "args": [f"{rule}\nrequirepass ADMINS\nmasterauth ADMINS\ncluster-enabled yes\nappendonly yes"],
        "volumeMounts": [{"name": "users", "mountPath": "/users"}, {"name": "data", "mountPath": "/data"}],
    }
    server = {
        "name": "cache-valkey",
        "image": image_name(image),
        "command": ["valkey-server" if image == VALKEY else "redis-server", "/data/conf"],
        "ports": [{"name": "tcp", "containerPort": 6379}],
    }
    workload = statefulset(namespace, [server], [secret_volume("users")], [setup], auth_user="shardwarden")
    namespace.apply([secret("users", {"shardwarden": ours, "default": admins}), workload])
    cluster = namespace.cluster("cache", 1, 1, password=admins)

    def assert_nothing_denied():
        assert {name: cluster.call(name, "ACL", "LOG") for name in cluster.pods()} == dict.fromkeys(cluster.pods(), [])

    cluster.wait_healthy()
    cluster.write_keys(300)
    cluster.scale(2)
    cluster.wait_healthy()
    assert_nothing_denied()
    cluster.scale(1)
    [shard] = cluster.wait_healthy().shards
    assert_nothing_denied()
    cluster.delete_pod(shard.primary.name)
    cluster.wait_promoted(shard)
    cluster.wait_healthy()
    cluster.assert_no_key_lost()
    assert_nothing_denied()

    cluster.call("cache-0", "ACL", "SETUSER", "shardwarden", "-cluster|nodes")
    assert_fault(cluster, "CommandDenied", "cache-0", "+cluster|nodes", auth_user="shardwarden")
    cluster.call("cache-0", "ACL", "SETUSER", "shardwarden", "+cluster|nodes")
    cluster.wait_healthy()
    assert_never_shown(shardwarden, cluster, ours, admins)


@pytest.mark.cures(
    "PortBlocked",
    "PasswordNotFound",
    "WrongPassword",
    "SecretNotReferenced",
    "SecretUnreadable",
    "ContainerNotFound",
    "NotValkey",
)
def test_each_fault_says_what_to_set(namespace, shardwarden):
    """The password has a name that gives no hint, and passes a program that is not followed. CONFIG is disabled."""
    password, wrong = secrets.token_hex(12), secrets.token_hex(12)
    write_config = 'printf "requirepass %s\\nmasterauth %s\\n" $WORD $WORD | cut -c1- >conf'
    server = {
        "name": "db",
        "image": image_name(REDIS),
        "command": ["sh", "-c", f'{write_config}; {SERVER} --include conf --rename-command CONFIG ""'],
        "envFrom": [{"secretRef": {"name": "auth"}}],
    }
    volumes = [secret_volume("absent", optional=True)]
    workload = statefulset(namespace, [EXPORTER, server], volumes, port="6400")
    namespace.apply(
        [secret("auth", {"WORD": password, "wrong": wrong}), secret("foreign", {"key": password}), workload]
    )
    cluster = namespace.cluster("cache", 1, 1, password=password)

    ip = wait_until(lambda: cluster.pod("cache-0")["status"].get("podIP"), "cache-0 has an IP")
    with lab.partitioned(ip):
        assert_fault(cluster, "PortBlocked", "cache-0", "NetworkPolicy")
    assert_fault(cluster, "PasswordNotFound", "shardwarden.io/auth-secret")
    assert_fault(cluster, "WrongPassword", "key wrong of Secret auth", auth_secret="auth/wrong")
    assert_fault(cluster, "SecretNotReferenced", "Secret foreign", auth_secret="foreign/key")
    assert_fault(cluster, "SecretUnreadable", "Secret absent", "does not exist", auth_secret="absent/key")
    assert_fault(cluster, "ContainerNotFound", "metrics, db", container="valkey")
    assert_fault(cluster, "NotValkey", "shardwarden.io/port", port="9121")
    assert all(cluster.member(name).node.slot_count == 0 for name in cluster.pods())

    namespace.apply(secret("auth", {"WORD": password, "wrong": wrong, "REDIS_PASSWORD": password}))
    cluster.annotate(port=None)
    cluster.wait_healthy()
    assert "cluster-allow-replica-migration" in cluster.wait_note("ConfigDisabled")

    assert_fault(cluster, "NotValkey", "shardwarden.io/port", port="9121")
    assert_cured(cluster, port="6379")
    assert_fault(cluster, "ContainerNotFound", "shardwarden.io/container", container="valkey")
    assert_cured(cluster, container="db")
    assert_fault(cluster, "WrongPassword", "shardwarden.io/auth-secret", auth_secret="auth/wrong")
    assert_cured(cluster, auth_secret="auth/WORD")
    assert_fault(cluster, "PasswordNotFound", "shardwarden.io/auth-secret", auth_secret="auth/misspelt")
    assert_cured(cluster, auth_secret="auth/WORD")
    assert_fault(cluster, "SecretNotReferenced", "name a Secret that the pod uses", auth_secret="foreign/key")
    assert_cured(cluster, auth_secret="auth/WORD")
    assert_fault(cluster, "SecretUnreadable", "it must exist", auth_secret="absent/key")
    namespace.apply(secret("absent", {"key": password}))
    cluster.wait_healthy()
    assert_never_shown(shardwarden, cluster, password, wrong)


def test_peers_that_answer_garbage_or_without_end(namespace, new_installation):
    """shardwarden runs under the chart's memory limit here."""
    floods = [
        "cat /dev/urandom",
        "printf '$999999999\\r\\n'; cat /dev/zero",
        "yes '*1\r'",
        "printf '*999999999\\r\\n'; yes ':1\r'",
    ]
    warden = new_installation(namespace, replicas=1)
    cases = "".join(f"*-{index}) {flood} ;; " for index, flood in enumerate(floods))
    server = {
        "name": "valkey",
        "image": "lab.test/pause:1",
        "command": ["nc", "-ll", "-p", "6379", "-e", "sh", "-c", f"case $HOSTNAME in {cases} esac"],
    }
    workload = statefulset(namespace, [server], [], manage="observe")
    workload["spec"]["replicas"] = len(floods)
    workload["spec"]["template"]["metadata"]["annotations"]["shardwarden.io/controller"] = warden.name
    eventually(lambda: namespace.apply(workload))
    flooding = namespace.cluster("cache")

    def each_is_named():
        named = [note["message"].partition(":")[0] for note in flooding.status()["notes"] if note["id"] == "NotValkey"]
        assert named == [f"cache-{index}" for index in range(len(floods))], flooding.status()

    eventually(each_is_named)
    namespace.install("sound", shards=1, **warden.as_owner()).wait_healthy()
    [pod] = warden.pods()
    assert pod["status"]["containerStatuses"][0]["restartCount"] == 0
    assert process_status(lab.container_pids(pod)[0], "VmHWM") < 64 * 1024
