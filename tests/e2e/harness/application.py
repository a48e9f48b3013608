"""An application that writes through a real client library. Unlike Writer, it never retries."""

import itertools
import json
import os
import re
import secrets
import subprocess
import threading
import time
from contextlib import suppress

from .lab import ROOT, control_ip, network, state
from .wait import wait_until

IOREDIS = 'const {{ Cluster }} = require("{}");\nconst cluster = new Cluster([{{ host, port: 6379 }}]);\n'
# The least that connects, and that keeps Node.js from exiting at an error event.
DEFAULTS = {
    "ioredis": IOREDIS.format("ioredis") + 'cluster.on("error", () => {});',
    "iovalkey": IOREDIS.format("iovalkey") + 'cluster.on("error", () => {});',
    "node-redis": """const cluster = require("redis").createCluster({ rootNodes: [{ url: `redis://${host}:6379` }] });
        await cluster.on("error", () => {}).connect();""",
    "GLIDE": """const { GlideClusterClient } = require("@valkey/valkey-glide");
        const cluster = await GlideClusterClient.createClient({ addresses: [{ host, port: 6379 }] });""",
    "redis-py": "from redis.cluster import RedisCluster\ncluster = RedisCluster(host, 6379)",
}


def documented(library):
    guide = (ROOT / "docs/clients.md").read_text()
    return re.search(rf"^### {library}\n.*?```\w+\n(.*?)```", guide, re.DOTALL | re.MULTILINE)[1]


def _with_cluster_dns(*command):
    """Names resolve for it as they do in a pod."""
    resolver = state() / "application-resolv.conf"
    if not resolver.exists():
        resolver.write_text(f"nameserver {control_ip()}\nsearch cluster.local\noptions ndots:5\n")
    return ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/resolv.conf && exec "$@"', resolver, *command]


class Application:
    """Acknowledged keys join `cluster.written` when the `with` block ends. `code` is by default the library's least.

    With `node` it runs in that node's network, where a Service's address works.
    """

    def __init__(self, cluster, library, code=None, rate=20, node=None):
        self.cluster, self.prefix = cluster, secrets.token_hex(3)
        self.started, self.ended = 0, {}
        folder = ROOT / "tests/clients"
        program = ["python", folder / "write.py"] if library == "redis-py" else ["node", folder / "write.js"]
        enter = ["nsenter", f"--net={network(node)}"] if node else []
        self._command = [*enter, *program, cluster.address, self.prefix, str(rate), code or DEFAULTS[library]]

    def __enter__(self):
        assert os.path.isdir(os.environ.get("NODE_PATH", "")), "`scripts/test e2e` installs the client libraries"
        self._process = subprocess.Popen(_with_cluster_dns(*self._command), stdout=subprocess.PIPE, text=True)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        self._reader.join()
        acknowledged = [number for number, write in self.ended.items() if not write["error"]]
        self.cluster.written |= {f"{self.prefix}:{number}": str(number) for number in acknowledged}

    def _read(self):
        for line in self._process.stdout:
            with suppress(ValueError):  # GLIDE logs here too
                write = json.loads(line)
                if "seconds" in write:
                    self.ended[write["number"]] = write | {"at": time.monotonic()}
                else:
                    self.started = write["number"] + 1

    def is_working(self, since, writes=30):
        """So many writes in a row, of those from number `since` on, were acknowledged; they reach every shard."""
        run = 0
        for number in range(since, self.started):
            run = run + 1 if number in self.ended and not self.ended[number]["error"] else 0
            if run == writes:
                return True
        return False

    def wait_working(self):
        since = self.started
        wait_until(lambda: self.is_working(since), "the application's writes succeed")

    def wait_writes(self, count):
        """Waits until so many more have started, whatever becomes of them. A fault can so last for a while."""
        goal = self.started + count
        wait_until(lambda: self.started >= goal, f"the application has tried {count} writes")

    def unanswered(self, before):
        return [number for number in range(before) if number not in self.ended]

    def errors(self):
        return [write["error"] for write in list(self.ended.values()) if write["error"]]

    def longest_call(self):
        return max(write["seconds"] for write in list(self.ended.values()))

    def longest_outage(self):
        """The longest time from one acknowledgement to the next."""
        times = sorted(write["at"] for write in list(self.ended.values()) if not write["error"])
        return max(later - earlier for earlier, later in itertools.pairwise(times))

    def assert_no_write_failed(self):
        """Waits for the writes that have started."""
        self.wait_working()
        started = self.started
        wait_until(lambda: not self.unanswered(started), "each write is answered")
        assert self.errors() == []
