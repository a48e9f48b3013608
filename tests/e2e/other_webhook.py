"""A webhook of somebody else's, served by the test itself in the lab's network."""

import base64
import json
import ssl
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import api, run

ADDRESS = "10.90.0.1"  # the lab's API server


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        response = {"uid": review["request"]["uid"], "allowed": True}
        if patch := self.server.answer(review):
            response |= {"patchType": "JSONPatch", "patch": base64.b64encode(json.dumps(patch).encode()).decode()}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({**review, "request": None, "response": response}).encode())

    def log_message(self, *_):
        pass


def serve(answer):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.TemporaryDirectory() as folder:
        key, certificate = f"{folder}/key", f"{folder}/crt"
        options = f"-x509 -newkey rsa:2048 -nodes -subj /CN=other -addext subjectAltName=IP:{ADDRESS}"
        run("openssl", "req", *options.split(), "-keyout", key, "-out", certificate)
        context.load_cert_chain(certificate, key)
        bundle = base64.b64encode(Path(certificate).read_bytes()).decode()
    server = ThreadingHTTPServer((ADDRESS, 0), Handler)
    server.socket, server.answer = context.wrap_socket(server.socket, server_side=True), answer
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server, bundle


@contextmanager
def other_webhook(namespace, kind, name, resources, answer, **fields):
    """`kind` is "mutating" or "validating", and `answer` takes a review and may return a JSON Patch.

    Mutating webhooks run in the order of their names.
    """
    server, bundle = serve(answer)
    hook = {
        "name": "other.lab.test",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Ignore",
        "clientConfig": {"url": f"https://{ADDRESS}:{server.server_port}/", "caBundle": bundle},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace.name}},
        "rules": [{"apiGroups": ["*"], "apiVersions": ["v1"], "resources": resources, "operations": ["*"]}],
        **fields,
    }
    name = f"{name}-{namespace.name}"
    api.create(f"{kind}webhookconfigurations", {"metadata": {"name": name}, "webhooks": [hook]})
    try:
        yield
    finally:
        api.delete(f"{kind}webhookconfigurations", name)
        server.shutdown()
        server.server_close()
