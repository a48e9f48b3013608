"""The program as a process: its command line, its build, its end, and running out of memory."""

import os
import re
import resource
import signal
from contextlib import suppress

import pytest

from harness import run, wait_until
from local_server import BINARY, MIB, POD_REVIEW, Load, assert_patched, process_status, review_of_size


@pytest.mark.parametrize("command", [[], ["serve"], ["check"], ["status"]], ids=str)
def test_help_version_and_a_wrong_flag(command):
    assert run(BINARY, *command, "--help").startswith(" ".join(["Usage: shardwarden", *command]))
    assert re.fullmatch(r"shardwarden \d+\.\d+\.\d+\n", run(BINARY, *command, "--version"))
    result = run(BINARY, *command, "--nope\x1b", check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert "unknown flag --nope\\x1b\n" in result.stderr


@pytest.mark.parametrize(
    "flag", ["--standalone", "--tls-key-file=k", "--ca-lifetime=1s", "--name=A", "--watch-namespaces=a,,b"]
)
def test_flags_that_cannot_work(flag):
    result = run(BINARY, "serve", "--kubeconfig=absent", flag, check=False)
    assert result.returncode == 2 and flag.split("=")[0] in result.stderr


def test_a_port_in_use_is_an_error(server, pair):
    flags = ["--standalone", *pair.flags(), "--bind=127.0.0.1", "--port=0", f"--health-port={server.port}"]
    result = run(BINARY, "serve", *flags, check=False)
    assert result.returncode == 1 and f"port {server.port}: Address already in use" in result.stderr


def test_install_gives_the_program_and_the_kubectl_plugin(tmp_path):
    run("cmake", "--install", BINARY.parent, "--prefix", tmp_path)
    assert run(tmp_path / "bin/shardwarden", "--version") == run(BINARY, "--version")
    assert run(tmp_path / "bin/kubectl-shardwarden", "status", "-h").startswith("Usage: kubectl shardwarden status")


def test_the_release_build_is_hardened():
    elf = run("readelf", "--wide", "--segments", "--dynamic", "--dyn-syms", BINARY)
    assert re.search(r"FLAGS_1.* NOW PIE", elf)
    assert "GNU_RELRO" in elf
    assert re.search(r"GNU_STACK.* RW ", elf)
    assert "__stack_chk_fail" in elf
    assert "__vsnprintf_chk" in elf


def test_shutdown_drops_no_request(new_server):
    def refuses_connections():
        try:
            server.dial().close()
        except ConnectionError:
            return True

    with new_server("--shutdown-delay=1h") as server:
        kept_alive, idle, unfinished = server.connect(), server.connect(), server.connect()
        assert_patched(idle.review())
        with Load(server.assert_sound, lambda: assert_patched(kept_alive.review())) as load:
            load.wait_for_more()
            server.process.send_signal(signal.SIGTERM)
            wait_until(lambda: server.health("/readyz") == (503, "shutting down\n"), "it is not ready", interval=0.01)
            load.wait_for_more(50)
        assert_patched(kept_alive.review())
        assert kept_alive.sock is None, "the answer did not say Connection: close"

        unfinished.begin_review(len(POD_REVIEW))
        server.process.send_signal(signal.SIGTERM)  # ends the delay
        wait_until(refuses_connections, "it takes no more connections", interval=0.01)
        unfinished.send(POD_REVIEW)
        assert_patched(unfinished.answer())
        assert server.process.wait(60) == 0


def test_out_of_memory_it_says_so_and_exits(new_server):
    with new_server() as server:
        connection = server.connect()
        assert_patched(connection.review())
        cap = process_status(server.process.pid, "VmData") * 1024 + 2 * MIB
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (cap, cap))
        with suppress(OSError):
            connection.review(review_of_size(8 * MIB))
        server.expected_exit = os.EX_SOFTWARE
    assert server.log().endswith("shardwarden: out of memory, exiting\n")
