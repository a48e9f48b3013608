"""Certificate files change under a running server."""

import os
import ssl
from contextlib import closing

import pytest

from harness import eventually, run, wait_until
from local_server import BINARY, KeyPair, Load, assert_patched


def served_name(server):
    with closing(server.connect()) as connection:
        connection.connect()
        return connection.sock.getpeercert()["subject"][0][0][1]


def replace(path, text):
    path.with_suffix(".new").write_text(text)
    os.replace(path.with_suffix(".new"), path)


def test_only_a_whole_matching_pair_is_picked_up_and_no_request_fails(server, pair, ca, tmp_path):
    renewed = KeyPair(tmp_path, "renewed", ca)
    certificate, key = renewed.certificate.read_text(), renewed.key.read_text()
    kept_alive = server.connect()
    with Load(server.assert_sound, lambda: assert_patched(kept_alive.review()), pause=0.005) as load:
        for path, text, complaint in [
            (pair.certificate, certificate + ca.certificate.read_text()[:200], "cut short"),
            (pair.certificate, certificate, "does not belong"),
            (pair.key, key[:100], "not a whole"),
        ]:
            replace(path, text)
            wait_until(lambda complaint=complaint: complaint in server.log(), f"it logs '{complaint}'", interval=0.05)
            assert served_name(server) == "tls"
        replace(pair.key, key)
        wait_until(lambda: served_name(server) == "renewed", "it serves the new pair", interval=0.05)
        load.wait_for_more()


def test_a_bad_pair_at_the_start_is_an_error(pair, ca):
    flags = ["--standalone", "--bind=127.0.0.1", f"--tls-cert-file={pair.certificate}"]
    for key, cause in [(ca.key, "does not belong"), ("absent.key", "absent.key: No such file")]:
        result = run(BINARY, "serve", *flags, f"--tls-key-file={key}", check=False)
        assert result.returncode == 1 and cause in result.stderr


def test_client_ca(new_server, ca, tmp_path):
    def client(pair):
        context = ssl.create_default_context(cafile=ca.certificate)
        if pair:
            context.load_cert_chain(pair.certificate, pair.key)
        return context

    def assert_refused(context):
        with pytest.raises(OSError):
            server.review(context=context)

    trusted, other = KeyPair(tmp_path, "trusted"), KeyPair(tmp_path, "other")
    member = client(KeyPair(tmp_path, "member", trusted, "clientAuth"))
    stranger = client(KeyPair(tmp_path, "stranger", other, "clientAuth"))
    with new_server(f"--client-ca={trusted.certificate}") as server:
        server.assert_sound(member)
        for context in [client(None), stranger, client(KeyPair(tmp_path, "a-server", trusted))]:
            assert_refused(context)

        replace(trusted.certificate, "")
        wait_until(lambda: "no PEM certificate" in server.log(), "it sees the empty file", interval=0.05)
        assert_refused(client(None))
        server.assert_sound(member)

        replace(trusted.certificate, other.certificate.read_text())
        eventually(lambda: server.assert_sound(stranger), interval=0.05)
        assert_refused(member)
