"""`shardwarden serve` as a process on loopback, and clients for it."""

import http.client
import os
import re
import signal
import socket
import ssl
import subprocess
import threading
import time
from contextlib import closing
from pathlib import Path

from harness import ROOT, run, wait_until

BINARY = Path(os.environ.get("SHARDWARDEN_BINARY", ROOT / "build/shardwarden"))
MIB = 1 << 20

# As the API server sent it, for a pod of the example chart with a sidecar.
POD_REVIEW = (Path(__file__).parent / "pod-review.json").read_bytes()


def padded_review(filler, inside=b'"spec":{'):
    """The pod review with one more member, whose JSON is `filler`."""
    assert inside in POD_REVIEW
    return POD_REVIEW.replace(inside, inside + b'"filler":' + filler + b",", 1)


def review_of_size(size):
    return padded_review(b'"' + b"x" * (size - len(padded_review(b'""'))) + b'"')


class KeyPair:
    """A certificate for localhost and its key, as files. Without an issuer it is a CA."""

    def __init__(self, folder, name, issuer=None, usage="serverAuth"):
        self.certificate, self.key = folder / f"{name}.crt", folder / f"{name}.key"
        extensions = ["basicConstraints=critical,CA:TRUE", "keyUsage=keyCertSign"]
        command = ["openssl", "req", "-config", os.devnull, "-x509", "-nodes", "-subj", f"/CN={name}"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", self.key]
        if issuer:
            command += ["-CA", issuer.certificate, "-CAkey", issuer.key]
            extensions = ["subjectAltName=DNS:localhost", f"extendedKeyUsage={usage}"]
        run(*command, "-out", self.certificate, *(word for text in extensions for word in ("-addext", text)))

    def flags(self):
        return [f"--tls-cert-file={self.certificate}", f"--tls-key-file={self.key}"]


class Connection(http.client.HTTPConnection):
    def __init__(self, port, context, name):
        super().__init__("127.0.0.1", port, timeout=60)
        self.context, self.name = context, name

    def connect(self):
        super().connect()
        if self.context:
            self.sock = self.context.wrap_socket(self.sock, server_hostname=self.name)

    def ask(self, method, path, body=None, headers=None):
        self.request(method, path, body, {"Content-Type": "application/json", **(headers or {})})
        return self.answer()

    def answer(self):
        """The status and the text."""
        response = self.getresponse()
        return response.status, response.read().decode()

    def review(self, body=POD_REVIEW, path="/mutate?timeout=5s"):
        return self.ask("POST", path, body)

    def begin_review(self, length):
        """Sends only the head."""
        self.putrequest("POST", "/mutate")
        self.putheader("Content-Type", "application/json")
        self.putheader("Content-Length", length)
        self.endheaders()


class Server:
    """Use it in a `with`, which stops it and demands the exit status `expected_exit`."""

    def __init__(self, folder, *flags, ca=None, program=(BINARY,), env=None):
        self.log_path = folder / f"server-{time.monotonic_ns()}.log"
        self.tls = ssl.create_default_context(cafile=ca.certificate) if ca else None
        self.name, self.expected_exit = "localhost", 0
        command = [*program, "serve", "--bind=127.0.0.1", "--port=0", "--health-port=0", "--shutdown-delay=0s", *flags]
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(command, stderr=log, env={**os.environ, **(env or {})})

    def __enter__(self):
        def ports():
            if self.process.poll() is not None:
                raise RuntimeError(f"the server exited:\n{self.log()}")
            return re.search(r"webhooks on port (\d+) and health on port (\d+)", self.log())

        try:
            self.port, self.health_port = map(int, wait_until(ports, "it listens", interval=0.01).groups())
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *failure):
        self.process.send_signal(signal.SIGTERM)
        try:
            assert self.process.wait(60) == self.expected_exit, self.log()
        finally:
            self.process.kill()
            if failure[0]:
                print(self.log()[-10000:])

    def log(self):
        return self.log_path.read_text()

    def connect(self, context=None):
        return Connection(self.port, context or self.tls, self.name)

    def dial(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)

    def review(self, *arguments, context=None):
        with closing(self.connect(context)) as connection:
            return connection.review(*arguments)

    def assert_sound(self, context=None):
        assert_patched(self.review(context=context))

    def health(self, path):
        with closing(Connection(self.health_port, None, None)) as connection:
            return connection.ask("GET", path)

    def wait_ready(self):
        wait_until(lambda: self.health("/readyz")[0] == 200, "it is ready", interval=0.02)

    def refusals(self, reason):
        found = re.search(rf'_refusals_total{{reason="{reason}"}} (\d+)', self.health("/metrics")[1])
        return int(found[1]) if found else 0


def assert_patched(answer):
    assert answer[0] == 200 and '"allowed":true' in answer[1] and '"patch":' in answer[1], answer


def process_status(pid, field):
    """A number from /proc; sizes such as VmHWM, the peak of resident memory, are in KiB."""
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def cpu_seconds(pid):
    """Of all its threads, past and present, by the clock that clock_getcpuclockid names."""
    return time.clock_gettime((~pid << 3) | 2)


class Load:
    """In a `with`, runs each step over and over on a thread of its own. None may fail."""

    def __init__(self, *steps, pause=0.0):
        self.count, self.failures, self.pause, self.ending = 0, [], pause, threading.Event()
        self.threads = [threading.Thread(target=self._repeat, args=[step]) for step in steps]

    def _repeat(self, step):
        while not self.ending.wait(self.pause):
            try:
                step()
            except Exception as failure:
                self.failures.append(f"{time.strftime('%X')} {failure!r}")
            self.count += 1

    def wait_for_more(self, steps=10):
        goal = self.count + steps
        wait_until(lambda: self.count >= goal, "the load goes on", interval=0.01)

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *failure):
        self.ending.set()
        for thread in self.threads:
            thread.join()
        assert self.count and not self.failures, f"{len(self.failures)} of {self.count} failed: {self.failures[:5]}"
