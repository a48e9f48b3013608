"""Changing the example chart's password. shardwarden remembers passwords while it runs, so these tests restart it."""

import hashlib
import json
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
from example_chart import install, primaries, writing
from secret_material import secret

from harness import CommandError, Connection, ValkeyError, eventually, variation, wait_until
from harness.namespace import CHART

MODES = [variation("cluster"), variation("replication")]


def new_password():
    return f"{secrets.token_hex(8)} '$\"\\"


def accepted(ip, passwords):
    """Those that let a client in. None stands for no password."""
    found = []
    for password in passwords:
        with suppress(ValkeyError), Connection(ip) as connection:
            connection.call(*(("AUTH", password) if password else ("PING",)))
            found.append(password)
    return found


class Rotation:
    """A cluster with a shardwarden of its own, and a harness that logs in with whichever password a pod takes."""

    def __init__(self, namespace, new_installation, mode, first, **values):
        self.namespace, self.passwords = namespace, [first]
        self.warden = new_installation(namespace, replicas=1)
        self.logs = ""
        values = {"password": first, **self.warden.as_owner(), **values}
        self.cluster = eventually(lambda: self._install(mode, values))
        self.cluster.connect = self._connect
        self.cluster.wait_healthy()
        self.cluster.write_keys(300)

    def _install(self, mode, values):
        """The API server may not reach a new installation at the first try."""
        try:
            return install(self.namespace, mode, **values)
        except CommandError:
            self.namespace.helm("uninstall", "cache", "--ignore-not-found")
            raise

    def _connect(self, ip, **options):
        connection = Connection(ip, **options)
        for password in filter(None, self.passwords):
            if connection.pipeline([("AUTH", password)]) == ["OK"]:
                break
        return connection

    def change(self, password):
        self.passwords.append(password)
        self.namespace.upgrade("cache", auth={"password": password or ""})

    def restart_warden(self):
        """Waits until the new process has got into every member."""
        self.logs += self.warden.logs()
        with self.warden.stopped():
            for name in self.cluster.pods():
                eventually(lambda name=name: self.cluster.call(name, "CONFIG", "RESETSTAT"))
        for name in self.cluster.pods():
            self.cluster.wait_observed(name)

    @contextmanager
    def rollout_stopped(self, ordinal):
        """Only the pods from this ordinal on are replaced."""

        def partition(at):
            strategy = {"updateStrategy": {"rollingUpdate": {"partition": at}}}
            self.namespace.patch("statefulsets", "cache", {"spec": strategy})

        partition(ordinal)
        yield
        eventually(lambda: partition(0))

    def wait_takes_only(self, password, *names):
        def takes_only():
            for name in names or self.cluster.pods():
                assert accepted(self.cluster.pod(name)["status"]["podIP"], {*self.passwords, None}) == [password], name

        eventually(takes_only, 180)

    def finish(self, password):
        self.namespace.kubectl("rollout", "status", "statefulset/cache", "--timeout=200s")
        self.wait_takes_only(password)
        self.cluster.wait_healthy()

    def assert_nothing_lost_or_shown(self):
        self.cluster.assert_no_key_lost()
        kinds = ("pods", "statefulsets", "configmaps", "events")
        objects = [self.namespace.list(kind) for kind in kinds] + [
            s["metadata"] for s in self.namespace.list("secrets")
        ]
        logs = [self.namespace.get("pods", f"{name}/log") for name in self.cluster.pods()]
        shown = json.dumps([objects, logs, self.logs, self.warden.logs()])
        for password in filter(None, self.passwords):
            assert password[:16] not in shown and hashlib.sha256(password.encode()).hexdigest()[:12] not in shown


@pytest.fixture
def rotation(namespace, new_installation):
    return lambda mode, first, **values: Rotation(namespace, new_installation, mode, first, **values)


@contextmanager
def writing_with_any_password(cluster):
    """Through the Service, or to each slot's owner. Acknowledged keys join `cluster.written`."""
    if not hasattr(cluster, "connect_through"):
        with writing(cluster):
            yield
        return
    stopping, prefix = threading.Event(), secrets.token_hex(3)

    def write():
        acknowledged = {}
        while not stopping.wait(0.05):
            with suppress(OSError), cluster.connect_through("rw", timeout=2) as connection:
                while not stopping.wait(0.01):
                    key = f"{prefix}:{len(acknowledged)}"
                    connection.call("SET", key, key)
                    acknowledged[key] = key
        return acknowledged

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        try:
            yield
        finally:
            stopping.set()
    assert len(writer.result()) > 30
    cluster.written |= writer.result()


@pytest.mark.parametrize(
    ("mode", "has_old", "has_new"),
    [
        ("replication", True, True),
        variation("cluster", True, True),
        *(variation(mode, old, not old) for mode in ("cluster", "replication") for old in (False, True)),
    ],
)
def test_one_upgrade_does_it_though_shardwarden_restarts(rotation, namespace, mode, has_old, has_new):
    old, new = (new_password() if has else None for has in (has_old, has_new))
    story = rotation(mode, old)
    with writing_with_any_password(story.cluster):
        with story.rollout_stopped(2):
            story.change(new)
            story.restart_warden()
            with story.rollout_stopped(1):
                story.wait_takes_only(new, "cache-1")
                story.restart_warden()
                story.wait_takes_only(old, "cache-0")
        story.finish(new)
    story.assert_nothing_lost_or_shown()
    assert namespace.events("WrongPassword") + namespace.events("DataLost") == []

    template = namespace.get("statefulsets", "cache")["spec"]["template"]
    namespace.upgrade("cache")
    assert namespace.get("statefulsets", "cache")["spec"]["template"] == template
    namespace.uninstall(story.cluster)
    wait_until(lambda: not namespace.list("secrets"), "no password is left behind")


@pytest.mark.parametrize("mode", MODES)
def test_two_changes_in_a_row_and_a_rollback(rotation, namespace, mode):
    first, second, third = (new_password() for _ in range(3))
    story = rotation(mode, first, replicas=2, persistence=True, backup={"enabled": True, "retries": 0})
    with writing_with_any_password(story.cluster):
        with story.rollout_stopped(2):
            story.change(second)
            story.wait_takes_only(second, "cache-2")
            story.change(third)
            story.wait_takes_only(third, "cache-2")
            story.restart_warden()
            story.cluster.wait_healthy()
            namespace.kubectl("create", "job", "midway", "--from=cronjob/cache-backup")
            namespace.kubectl("wait", "--for=condition=complete", "job/midway", "--timeout=60s")
        story.finish(third)

        # The Secret that comes back has never heard of the password that the pods have.
        with story.rollout_stopped(3):
            namespace.helm("rollback", "cache", "1")
            assert namespace.get("secrets", "cache")["data"].keys() == {"password"}
            story.restart_warden()
        story.finish(first)
    story.assert_nothing_lost_or_shown()


@pytest.mark.parametrize("mode", MODES)
def test_containers_that_restart_midway(rotation, mode):
    old, new = new_password(), new_password()
    story = rotation(
        mode, old, replicas=2, annotations={"shardwarden.io/failback": "false"} if mode != "cluster" else {}
    )
    cluster = story.cluster
    with story.rollout_stopped(2):
        story.change(new)
        story.wait_takes_only(new, "cache-2")
        cluster.wait_healthy()
        # A container that restarts reads the Secret again.
        cluster.kill("cache-1")
        story.wait_takes_only(new, "cache-1")
        cluster.wait_healthy()
        story.wait_takes_only(old, "cache-0")
    story.finish(new)
    story.assert_nothing_lost_or_shown()


@pytest.mark.variation
def test_a_restarted_primary_asks_a_replica_that_has_the_old_password(rotation):
    """Without a volume it waits until that replica has taken over."""
    old, new = new_password(), new_password()
    story = rotation("cluster", old)
    cluster = story.cluster
    with story.rollout_stopped(1):
        story.change(new)
        story.wait_takes_only(new, "cache-1")
        cluster.wait_healthy()
        cluster.call("cache-1", "CLUSTER", "FAILOVER")
        wait_until(lambda: [p.name for p in primaries(cluster)] == ["cache-1"], "the new pod leads")
        cluster.wait_healthy()
        cluster.kill("cache-1")
        wait_until(lambda: [p.name for p in primaries(cluster)] == ["cache-0"], "the old pod leads")
        cluster.wait_healthy()
    story.finish(new)
    story.assert_nothing_lost_or_shown()


@pytest.mark.parametrize("mode", MODES)
def test_the_runbook_spares_clients_that_have_the_new_password(rotation, runbook, namespace, mode):
    story, section = rotation(mode, new_password(), readinessProbe="ping"), runbook("Change the password", namespace)
    new = new_password()[:16]
    section.names = {"openssl rand -hex 16": f"echo {new}"}
    story.passwords.append(new)
    section.run("password=$(openssl")
    section.run("acl setuser")
    cluster = story.cluster
    cluster.access["password"] = new
    del cluster.connect
    with writing(cluster):
        assert "Healthy" in section.run("--set-file")
    story.wait_takes_only(new)
    story.assert_nothing_lost_or_shown()


@pytest.mark.parametrize("mode", MODES)
def test_a_secret_of_ones_own(rotation, runbook, namespace, mode):
    """The release moves to it from a password in its values, and then the runbook changes it."""
    first, second, third = new_password(), new_password(), new_password()[:16]
    story, section = (
        rotation(mode, first),
        runbook("Change the password", namespace, {"openssl rand -hex 16": f"echo {third}"}),
    )
    story.passwords += [second, third]
    namespace.apply(secret("cache-auth", {"password": second}))
    with writing_with_any_password(story.cluster):
        with story.rollout_stopped(2):
            namespace.upgrade("cache", auth={"existingSecret": "cache-auth", "password": ""})
            story.restart_warden()
        story.finish(second)

        section.run("password=$(openssl")
        with story.rollout_stopped(1):
            upgrade = section.start("cache-auth")
            story.wait_takes_only(third, "cache-1")
            story.restart_warden()
        upgrade.result()
        story.finish(third)
    story.assert_nothing_lost_or_shown()


@pytest.mark.cures("WrongPassword")
@pytest.mark.parametrize("mode", MODES)
def test_tools_that_only_render(rotation, runbook, namespace, mode):
    """First as documented. Then without the previous password, which locks shardwarden out as any chart can."""
    first, second, third = (new_password() for _ in range(3))
    story = rotation(mode, first)
    story.passwords += [second, third]
    values = json.loads(namespace.helm("get", "values", "cache", "-o", "json"))

    def apply(**auth):
        text = namespace.helm("template", "cache", CHART, "-f", "-", stdin=json.dumps(values | {"auth": auth}))
        namespace.apply(text, "--server-side", "--force-conflicts")

    with writing_with_any_password(story.cluster):
        with story.rollout_stopped(2):
            apply(password=second, previousPassword=first, revision=1)
            story.restart_warden()
        story.finish(second)

        with story.rollout_stopped(2):
            apply(password=third, revision=2)
            with story.warden.stopped():
                pass
        assert "under key previous-password" in story.cluster.wait_note("WrongPassword")
        assert "previous-password" in story.cluster.wait_note("Held")
        runbook("Change the password", namespace).run("read -rs", stdin=second + "\n")
        story.finish(third)
    story.assert_nothing_lost_or_shown()
