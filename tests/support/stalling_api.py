"""A reconciler beside the lab's API server, whose calls to it can be left unanswered."""

import json
import os
import socket
import ssl
import threading
from contextlib import contextmanager, suppress

from local_server import KeyPair, Server

API_SERVER = ("10.90.0.1", 6443)
CONTROLLER = "beside"
AS_OWNER = {"podAnnotations": {"shardwarden.io/controller": CONTROLLER}}


class StallingApi:
    """Passes requests on. While it stalls, it does so only for watches and for the reconciler's Lease."""

    def __init__(self):
        state = os.environ["SHARDWARDEN_LAB_STATE"]
        self.tls = ssl.create_default_context(cafile=f"{state}/ca.crt")
        self.tls.load_cert_chain(f"{state}/admin.crt", f"{state}/admin.key")
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.stalling, self.held = False, []
        threading.Thread(target=self._accept, daemon=True).start()

    @contextmanager
    def stalled(self):
        self.stalling = True
        try:
            yield
        finally:
            self.stalling = False
            held, self.held = self.held, []
            for _, client in held:
                client.close()

    def has_held(self, part):
        return any(part in request for request, _ in self.held)

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self.listener.accept()[0]], daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client.makefile("rb") as reader:
            head = list(iter(lambda: reader.readline().strip(), b""))
            if not head:
                return
            length = sum(int(line.split(b":")[1]) for line in head if line.lower().startswith(b"content-length:"))
            body, request = reader.read(length), head[0].decode()
            if self.stalling and "watch=true" not in request and f"/leases/{CONTROLLER} " not in request:
                self.held.append((request, client))
                return
            with (
                client,
                self.tls.wrap_socket(socket.create_connection(API_SERVER), server_hostname=API_SERVER[0]) as far,
            ):
                far.sendall(b"\r\n".join([*head, b"Connection: close", b"", body]))
                while chunk := far.recv(65536):
                    client.sendall(chunk)

    def kubeconfig(self, folder):
        config = {
            "current-context": "lab",
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
            "clusters": [{"name": "lab", "cluster": {"server": f"http://127.0.0.1:{self.listener.getsockname()[1]}"}}],
            "users": [{"name": "lab", "user": {}}],
        }
        (folder / "kubeconfig").write_text(json.dumps(config))
        return folder / "kubeconfig"


def reconciler(folder, namespace, api=None):
    """A Server that keeps the namespace's clusters that are installed with AS_OWNER. No webhook calls it."""
    flags = [f"--namespace={namespace.name}", f"--watch-namespaces={namespace.name}", f"--name={CONTROLLER}"]
    flags += [f"--controller-id={CONTROLLER}", *KeyPair(folder, "serving", KeyPair(folder, "ca")).flags()]
    return Server(folder, *flags, *([f"--kubeconfig={api.kubeconfig(folder)}"] if api else []))
