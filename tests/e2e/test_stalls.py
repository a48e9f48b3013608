"""Something that the reconciler needs does not answer, or one of its own threads stands still."""

import ctypes
import os
import re
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import eventually, variation, wait_until
from stalling_api import AS_OWNER, StallingApi, reconciler

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207
ANY_THREAD = 0x40000000


def metric(server, name):
    samples = re.findall(rf"^shardwarden_{name}\S* (\d+)$", server.health("/metrics")[1], re.MULTILINE)
    return sum(map(int, samples))


@contextmanager
def stopped_thread(server, name):
    """The rest of the process runs on."""

    def ptrace(request):
        assert ctypes.CDLL(None, use_errno=True).ptrace(request, thread, None, None) == 0, ctypes.get_errno()

    def find():
        tasks = Path(f"/proc/{server.process.pid}/task").glob("*/comm")
        [thread] = [int(task.parent.name) for task in tasks if task.read_text().strip() == name]
        return thread

    thread = eventually(find)  # other threads come and go
    # While it sleeps, it holds no lock that the others need.
    wait_until(lambda: "poll" in Path(f"/proc/{thread}/wchan").read_text(), "the thread sleeps", interval=0.01)
    ptrace(PTRACE_SEIZE)
    ptrace(PTRACE_INTERRUPT)
    os.waitpid(thread, ANY_THREAD)
    try:
        yield thread
    finally:
        if Path(f"/proc/{thread}").exists():
            ptrace(PTRACE_DETACH)


def test_a_failover_needs_no_answer_from_the_api_server(namespace, tmp_path):
    """With one shard, Valkey holds no election of its own."""
    api = StallingApi()
    with reconciler(tmp_path, namespace, api):
        cluster = namespace.install(shards=1, **AS_OWNER)
        [shard] = cluster.wait_healthy().shards
        cluster.write_keys()
        with api.stalled():
            namespace.patch("pods", shard.primary.name, {"metadata": {"labels": {"shardwarden.io/role": None}}})
            wait_until(lambda: api.has_held("/configmaps/") and api.has_held("/nodes/"), "it waits for the API server")
            cluster.kill(shard.primary.name)
            cluster.wait_promoted(shard)
        cluster.wait_healthy()
    cluster.assert_no_key_lost()


@pytest.mark.parametrize("end", ["wakes", variation("terminated")])
def test_a_stuck_thread_shows_in_healthz_and_gives_up_the_lease(namespace, tmp_path, end):
    with reconciler(tmp_path, namespace) as first:
        cluster = namespace.install(shards=1, **AS_OWNER)
        [shard] = cluster.wait_healthy().shards
        cluster.write_keys()
        with reconciler(tmp_path, namespace) as standby:
            actions = metric(first, "reconcile_actions_total")
            with stopped_thread(first, "cluster") as thread:
                wait_until(lambda: first.health("/healthz")[0] == 503, "it shows that it is stuck")
                assert f"{namespace.name}/cache: its thread has been stuck" in first.log()
                wait_until(lambda: metric(standby, "leader"), "the standby leads")
                assert not metric(first, "leader")
                cluster.wait_healthy()
                cluster.kill(shard.primary.name)
                cluster.wait_promoted(shard)
                if end == "terminated":
                    first.expected_exit = 1
                    first.process.send_signal(signal.SIGTERM)
                    wait_until(lambda: os.waitpid(thread, ANY_THREAD | os.WNOHANG)[0], "it exits all the same")
            cluster.wait_healthy()
            if end == "wakes":
                wait_until(lambda: first.health("/healthz")[0] == 200, "it is sound again")
                assert metric(first, "reconcile_actions_total") == actions
        if end == "wakes":
            wait_until(lambda: metric(first, "leader"), "it takes the Lease again")
    cluster.assert_no_key_lost()
