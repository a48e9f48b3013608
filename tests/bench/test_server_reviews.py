"""What a review costs the server, in CPU time, which other work on the machine disturbs less than wall time."""

import base64
import json
import subprocess
from contextlib import contextmanager
from statistics import median

import pytest

from figures import assert_goals, figure
from harness import ROOT, run
from local_server import BINARY, POD_REVIEW, Connection, KeyPair, Server, cpu_seconds, padded_review, process_status

CONNECTIONS = 16


@pytest.fixture
def _in_lab():
    """These need only loopback."""


@pytest.fixture
def pair(tmp_path):
    ca = KeyPair(tmp_path, "ca")
    return ca, KeyPair(tmp_path, "tls", ca)


def standalone(folder, pair, program=BINARY):
    return Server(folder, "--standalone", *pair[1].flags(), ca=pair[0], program=[program])


@contextmanager
def go_webhook(folder, pair):
    run("go", "build", "-o", folder / "go_webhook", ROOT / "tests/bench/go_webhook.go", timeout=1200)
    with subprocess.Popen([folder / "go_webhook", pair[1].certificate, pair[1].key], stdout=subprocess.PIPE) as process:
        try:
            yield process.pid, int(process.stdout.readline())
        finally:
            process.kill()


def microseconds_per_review(pid, connections, rounds=100):
    head = f"POST /mutate?timeout=5s HTTP/1.1\r\nHost: x\r\nContent-Length: {len(POD_REVIEW)}\r\n"
    request = (head + "Content-Type: application/json\r\n\r\n").encode() + POD_REVIEW
    before = cpu_seconds(pid)
    for _ in range(rounds):
        for connection in connections:
            connection.sock.sendall(request)
        for connection in connections:
            answer = connection.sock.recv(65536)
            assert answer.startswith(b"HTTP/1.1 200")
            while not answer.rstrip().endswith(b"}}"):
                answer += connection.sock.recv(65536)
    return (cpu_seconds(pid) - before) * 1e6 / (rounds * len(connections))


def patch_of(connection):
    return json.loads(base64.b64decode(json.loads(connection.review()[1])["response"].get("patch", "W10=")))


def test_one_pod_review(tmp_path, pair):
    with (
        standalone(tmp_path, pair) as server,
        standalone(tmp_path, pair, BINARY.parent / "tests/bench/constant_server") as constant,
        go_webhook(tmp_path, pair) as go,
    ):
        rivals = [
            (pid, [Connection(port, server.tls, "localhost") for _ in range(CONNECTIONS)])
            for pid, port in [(server.process.pid, server.port), (constant.process.pid, constant.port), go]
        ]
        patches = [[patch_of(connection) for connection in connections] for _, connections in rivals]
        assert patches[0] == patches[2] != patches[1]
        turns = [[microseconds_per_review(*rival) for rival in rivals] for _ in range(11)]
    ours, floor, theirs = (median(column) for column in zip(*turns, strict=True))
    what = f"Server CPU for a pod review of {len(POD_REVIEW) / 1000:.1f} KB"
    figure(what, f"{ours:.0f} µs")
    figure("… beside a constant answer", f"{floor:.0f} µs: {ours / floor:.1f}×", "at most 2×", ours <= 2 * floor)
    figure("… beside lean Go", f"{theirs:.0f} µs: {theirs / ours:.1f}× less", "at least 2× less", theirs >= 2 * ours)
    assert_goals(2)


LARGE_REVIEWS = {
    "of real fields": (padded_review(b"[" + b",".join([POD_REVIEW] * (3_000_000 // len(POD_REVIEW))) + b"]"), 200),
    "of `{},` in a field that is skipped": (padded_review(b"[" + b"{}," * 1_000_000 + b"{}]"), 200),
    "of `{},` in a field that is read (refused)": (
        POD_REVIEW.replace(b'"containers":[', b'"containers":[' + b"{}," * 1_000_000, 1),
        400,
    ),
}


@pytest.mark.parametrize("kind", LARGE_REVIEWS)
def test_a_3_mb_review(tmp_path, pair, kind):
    body, status = LARGE_REVIEWS[kind]
    with standalone(tmp_path, pair) as server:
        pid, connection, costs = server.process.pid, server.connect(), []
        connection.review()
        resting_kib = process_status(pid, "VmRSS")
        for _ in range(11):
            before = cpu_seconds(pid)
            assert connection.review(body)[0] == status
            costs.append((cpu_seconds(pid) - before) * 1000)
        beyond_mib = max(0, (process_status(pid, "VmHWM") - resting_kib) * 1024 - len(body)) / 2**20
    measured = f"{median(costs):.1f} ms of CPU; {beyond_mib:.1f} MiB beyond the body"
    figure(f"A 3 MB review {kind}", measured, "20 ms; 16 MiB", median(costs) <= 20 and beyond_mib <= 16)
    assert_goals(1)
