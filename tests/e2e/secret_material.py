"""Secrets and certificates for tests."""

import base64
import ssl

from harness import run


def secret(name, data):
    encoded = {key: base64.b64encode(value.encode()).decode() for key, value in data.items()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": encoded}


def issue(folder):
    """A new CA and a certificate of its, with a wildcard name only. Returns a Secret's data, and a client's context."""
    folder.mkdir()
    new = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "1"]
    ca, ca_key, certificate, key = (folder / name for name in ("ca.crt", "ca.key", "tls.crt", "tls.key"))
    run(*new, "-subj", f"/CN={folder.name}", "-out", ca, "-keyout", ca_key)
    names = "subjectAltName=DNS:*.cache.test"
    run(*new, "-subj", "/CN=leaf", "-CA", ca, "-CAkey", ca_key, "-addext", names, "-out", certificate, "-keyout", key)
    context = ssl.create_default_context(cafile=ca)
    context.check_hostname = False
    context.load_cert_chain(certificate, key)
    return {path.name: path.read_text() for path in (ca, certificate, key)}, context
