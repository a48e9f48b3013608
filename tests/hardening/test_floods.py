"""Clients that are slow, many or large are refused, and sound ones are still answered."""

import select
from collections import Counter
from contextlib import ExitStack, closing, suppress

from harness import in_parallel, wait_until
from local_server import MIB, POD_REVIEW, Load, assert_patched, cpu_seconds, process_status, review_of_size

MAX_CONNECTIONS = 256


def is_closed(peer):
    watcher = select.poll()
    watcher.register(peer, select.POLLRDHUP)
    return bool(watcher.poll(0))


def test_stalled_and_dripping_clients_are_cut_off_and_an_idle_one_is_not(server):
    idle, again, body = server.connect(), server.connect(), server.connect()
    assert_patched(idle.review())
    kept_socket = idle.sock
    assert_patched(again.review())
    again.send(b"POST /mutate HTTP/1.1\r\nX-Drip: ")
    body.begin_review(100000)
    silent, handshake = server.dial(), server.dial()
    handshake.sendall(b"\x16\x03\x01\x30\x00")
    dripping = [handshake, again.sock, body.sock]
    cpu_before = cpu_seconds(server.process.pid)

    def drip():
        for peer in dripping:
            with suppress(OSError):
                peer.send(b"a")
        server.assert_sound()
        return all(is_closed(peer) for peer in [silent, *dripping])

    wait_until(drip, "all are cut off", interval=0.5)
    assert server.refusals("slow") == 4
    assert cpu_seconds(server.process.pid) - cpu_before < 2, "a stalled peer makes it spin"
    assert_patched(idle.review())
    assert idle.sock is kept_socket


def test_at_the_connection_limit_the_stalled_make_room(server):
    with ExitStack() as stack:
        stalled = []
        for _ in range(8):
            stalled += [stack.enter_context(server.dial()) for _ in range(100)]
            server.assert_sound()
        wait_until(lambda: sum(not is_closed(peer) for peer in stalled) <= MAX_CONNECTIONS, "the limit holds")
        assert server.refusals("connections") > 0
        assert is_closed(stalled[0])
        wait_until(lambda: process_status(server.process.pid, "Threads") < MAX_CONNECTIONS + 10, "their threads end")
        assert server.health("/healthz")[0] == 200


def test_many_bodies_at_the_size_limit(server):
    body = memoryview(review_of_size(8 * MIB))

    def send_all_but_the_end(_):
        connection = server.connect()
        connection.begin_review(len(body))
        connection.send(body[:-1])
        return connection

    def finish(connection):
        with closing(connection):
            connection.send(body[-1:])
            return connection.answer()

    # Together they are larger than the chart's limit.
    with Load(server.assert_sound, pause=0.05) as load:
        connections = in_parallel(send_all_but_the_end, range(36))
        load.wait_for_more(2)
        answers = in_parallel(finish, connections)
    assert Counter(status for status, _ in answers).keys() == {200, 503}
    assert all("too many large" in text for status, text in answers if status == 503)
    assert_patched(server.review(body))


def test_many_small_bodies_that_are_large_once_parsed(server):
    body = POD_REVIEW.replace(b'"containers":[', b'"containers":[' + b"{}," * 15000, 1)
    connections = [server.connect() for _ in range(200)]
    for connection in connections:
        connection.begin_review(len(body))
        connection.send(body[:-1])
    for connection in connections:
        connection.send(body[-1:])
    server.assert_sound()
    answers = [connection.answer() for connection in connections]
    assert any("limit of 6 MiB" in text for _, text in answers)
    assert all("limit of 6 MiB" in text or "too many large reviews" in text for _, text in answers)
