"""A bad request gets a clear refusal, and the connection stays usable."""

import json
import ssl

import pytest

from harness import run
from local_server import MIB, POD_REVIEW, assert_patched, padded_review, review_of_size


def test_bad_requests_are_told_why(server):
    connection = server.connect()
    for request, status, cause in [
        (("POST", "/nowhere", POD_REVIEW), 404, "no such path"),
        (("GET", "/metrics"), 404, "no such path"),
        (("GET", "/mutate"), 405, "takes POST"),
        (("POST", "/mutate", POD_REVIEW, {"Content-Type": "text/plain"}), 415, "application/json"),
        (("POST", "/mutate", b""), 400, "ends too soon"),
        (("POST", "/mutate", POD_REVIEW[:4000]), 400, "ends too soon"),
        (("POST", "/validate", b"[]"), 400, "AdmissionReview"),
        (("POST", "/mutate", POD_REVIEW + b"\0x"), 400, "more follows"),
        (("POST", "/mutate", padded_review(b'"\xc0\xaf"')), 400, "not UTF-8"),
        (("POST", "/mutate", padded_review(b"[" * 1000000)), 400, "limit of 100 levels"),
        (("POST", "/validate", b'{"a":' * 1000000), 400, "limit of 100 levels"),
        (("POST", "/mutate", review_of_size(8 * MIB + 1)), 413, "limit of 8 MiB"),
        (("POST", "/mutate", iter([b" " * MIB] * 9)), 413, "limit of 8 MiB"),
    ]:
        answer = connection.ask(*request)
        assert answer[0] == status and cause in answer[1], (request[:2], answer)
        assert_patched(connection.review())


def test_unusual_but_sound_requests_are_answered(server):
    connection = server.connect()
    assert_patched(connection.review(review_of_size(8 * MIB)))
    assert_patched(connection.review(padded_review(b"[" + b"{}," * 1000000 + b"{}]")))
    assert_patched(connection.review(iter([POD_REVIEW[:100], POD_REVIEW[100:]])))
    assert_patched(connection.ask("POST", "/mutate", POD_REVIEW, {"Content-Type": "Application/JSON; charset=utf-8"}))


def test_a_head_that_waits_for_its_body_is_always_sent(server):
    connection = server.connect()
    assert connection.ask("HEAD", "/mutate") == (405, "")
    assert_patched(connection.ask("POST", "/mutate", POD_REVIEW, {"Expect": "100-continue"}))
    assert_patched(connection.ask("POST", "/mutate", POD_REVIEW, {"Connection": "close"}))


def test_a_huge_declared_length_is_refused_without_waiting_for_it(server):
    connection = server.connect()
    connection.begin_review(1 << 40)
    assert connection.answer()[0] == 413


def test_what_is_not_http_ends_only_its_own_connection(server):
    for garbage in [b"\0" * 100 + b"\r\n\r\n", b"GET / HTTP/9\r\n\r\n", b"GET /" + b"a" * 40000, b"POST /mutate\r\n"]:
        with server.tls.wrap_socket(server.dial(), server_hostname="localhost") as peer:
            peer.sendall(garbage)
        with server.dial() as peer:
            peer.sendall(garbage)
        server.assert_sound()
    with pytest.raises(ConnectionError):
        server.dial().sendall(b"POST /mutate HTTP/1.1\r\n\r\n" + b" " * 32 * MIB)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_tls_starts_at_1_2(server, ca):
    def client(version):
        context = ssl.create_default_context(cafile=ca.certificate)
        context.set_ciphers("DEFAULT:@SECLEVEL=0")
        context.minimum_version = context.maximum_version = version
        return context

    server.assert_sound(client(ssl.TLSVersion.TLSv1_3))
    server.assert_sound(client(ssl.TLSVersion.TLSv1_2))
    with pytest.raises((ssl.SSLError, ConnectionError)) as refusal:
        server.assert_sound(client(ssl.TLSVersion.TLSv1_1))
    assert "NO_PROTOCOLS_AVAILABLE" not in str(refusal.value), "this client did not even try"


def test_health_metrics_and_json_logs(new_server):
    with new_server("--log-format=json", "--log-level=debug") as server:
        server.assert_sound()
        server.review(b"{")
        server.review(b"{}", "/\x7e%0a%22")
        assert server.health("/healthz") == server.health("/readyz") == (200, "ok\n")
        assert server.health("/mutate")[0] == 404
        metrics = server.health("/metrics")[1]
    run("promtool", "check", "metrics", stdin=metrics)
    assert 'reviews_total{hook="pod",result="patched"} 1\n' in metrics
    assert 'result="invalid"} 1\n' in metrics
    assert all(json.loads(line).keys() == {"time", "level", "subject", "message"} for line in server.log().splitlines())
