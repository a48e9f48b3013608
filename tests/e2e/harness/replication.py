"""One primary with its replicas, under `mode: replication`."""

import threading
from contextlib import ExitStack, contextmanager, suppress

from . import lab
from .application import Application
from .cluster import BATCH, Cluster
from .kube import is_terminating
from .valkey import parse_info
from .wait import eventually, wait_until

CONNECT = {
    "ioredis": 'const cluster = new (require("ioredis"))({{ host, password: {password!r} }}).on("error", () => {{}});',
    "redis-py": "import redis\ncluster = redis.Redis(host, **{options})",
}
# A crash may cost the writes that no replica has yet, so here a write counts only once WAIT has confirmed it. The
# timeouts end a connection to a host that is gone.
CONFIRMING = """
import redis
server = redis.Redis(host, socket_timeout=1, socket_connect_timeout=1, retry=None, **{options})
class cluster:
    def set(key, value):
        _, copies = server.pipeline(transaction=False).set(key, value).wait(1, 500).execute()
        assert copies, "no replica has it"
"""


class Server:
    """A pod, and what its server says."""

    def __init__(self, pod, info):
        self.pod, self.info = pod, info
        self.name, self.labels = pod["metadata"]["name"], pod["metadata"].get("labels", {})
        self.ip, self.host = pod["status"]["podIP"], pod["spec"]["nodeName"]
        self.id = info["run_id"]
        self.is_primary = info["role"] == "master"
        self.is_linked = info.get("master_link_status") == "up"
        self.offset = int(info["master_repl_offset"])

    def follows(self, primary):
        address = self.info.get("master_host", "")
        return self.is_linked and (address == primary.ip or address.startswith(primary.name + "."))

    def __repr__(self):
        role = "primary" if self.is_primary else f"replica of {self.info['master_host']}"
        link = "" if self.is_primary or self.is_linked else ", not linked"
        return f"<{self.name} {self.id[:6]} at {self.ip} on {self.host}, {role}{link}, offset {self.offset}>"


class Roles:
    """The servers of a cluster that has exactly one primary. `roles[name]` is one of them."""

    def __init__(self, members):
        primaries = [member for member in members if member.is_primary]
        assert len(primaries) == 1, members
        self.members, self.primary = members, primaries[0]
        self.replicas = [member for member in members if not member.is_primary]

    def __getitem__(self, name):
        return {member.name: member for member in self.members}[name]

    def __repr__(self):
        return repr(self.members)


class Replication(Cluster):
    """As Cluster, with Roles in place of a Topology."""

    def __init__(self, namespace, name, replicas=2, **options):
        super().__init__(namespace, name, 1, replicas, **options)
        self.home = f"{name}-0"
        self.address = f"{name}-rw.{namespace.name}.svc"
        self.client_options = {}  # for redis-py

    # Kubernetes

    def scale(self, pods):
        self.namespace.kubectl("scale", f"statefulset/{self.name}", f"--replicas={pods}")
        self.replicas = pods - 1

    def term(self):
        return self.record()["reign"]["term"]

    def behind(self, suffix):
        """The names of the pods that the Service "rw" or "ro" leads to."""
        slices = self.namespace.list("endpointslices", f"kubernetes.io/service-name={self.name}-{suffix}")
        return sorted(name for each in slices for name in _targets(each))

    @contextmanager
    def one_pod_behind_rw(self):
        """Sees every change of the Service's endpoints while the block runs."""
        crowds, ending = [], threading.Event()

        def watch():
            selector = f"kubernetes.io/service-name={self.name}-rw"
            while not ending.wait(0.05):
                slices = {}
                with suppress(OSError):  # the API server may be away
                    for kind, each in self.namespace.watch("endpointslices", selector, seconds=300):
                        slices[each["metadata"]["name"]] = [] if kind == "DELETED" else _targets(each)
                        crowds.append({name for names in slices.values() for name in names})
                        if ending.is_set():
                            return

        threading.Thread(target=watch, daemon=True).start()
        wait_until(lambda: crowds, "the endpoints are watched", interval=0.05)
        try:
            yield
        finally:
            ending.set()
        assert max(map(len, crowds)) == 1, [crowd for crowd in crowds if len(crowd) > 1]

    def promotions(self, *names):
        """How often the running servers of these pods, or of all, were promoted, by their own logs."""
        logs = (self.namespace.get("pods", f"{name}/log") for name in names or self.pods())
        return sum(log.count("PRIMARY MODE enabled") + log.count("MASTER MODE enabled") for log in logs)

    # Valkey

    def member(self, pod):
        pod = self.pod(pod) if isinstance(pod, str) else pod
        with self.connect(pod["status"]["podIP"]) as connection:
            return Server(pod, parse_info(connection.call("INFO")))

    def topology(self, without=()):
        return Roles([self.member(pod) for name, pod in self.pods().items() if name not in without])

    def assert_whole(self):
        roles = self.topology()
        assert len(roles.replicas) == self.replicas, roles
        assert not any(is_terminating(member.pod) for member in roles.members)
        assert all(replica.follows(roles.primary) for replica in roles.replicas), roles
        return roles

    def assert_healthy(self):
        """As for a Cluster, and the record and both Services are true."""
        roles = super().assert_healthy()
        record = self.record()
        assert record["vote"]["runId"] == record["reign"]["runId"] == roles.primary.id, roles
        assert self.behind("rw") == [roles.primary.name]
        assert self.behind("ro") == sorted(replica.name for replica in roles.replicas)
        return roles

    def wait_led_by(self, name):
        """Waits until it is healthy with this primary."""

        def leads():
            roles = self.assert_healthy()
            assert roles.primary.name == name, roles
            return roles

        return eventually(leads)

    def wait_restarted(self, server):
        """Waits until the pod's server is another process, and returns that."""
        return wait_until(lambda: (now := self.member(server.name)).id != server.id and now, f"{server} has restarted")

    def wait_observed(self, name):
        """Waits until shardwarden has had a whole look at the server, from now on. No one else may be asking it."""
        with self.connect(self.pod(name)["status"]["podIP"]) as connection:
            asked = 0

            def looks():
                nonlocal asked
                asked += 1
                stats = parse_info(connection.call("INFO", "commandstats"))["cmdstat_info"]
                return int(stats.partition(",")[0].removeprefix("calls=")) - asked

            goal = eventually(looks) + 3
            wait_until(lambda: looks() >= goal, f"shardwarden has looked at {name}")

    def takes_writes(self, server):
        """Asks from the server's own node, which reaches it even while it is cut off."""
        with lab.on_node(server.host), self.connect(server.ip) as connection:
            reply = connection.pipeline([("SET", "probe", server.name)])[0]
        assert reply == "OK" or str(reply).startswith(("READONLY", "NOREPLICAS", "LOADING")), reply
        return reply == "OK"

    def connect_through(self, suffix, node="node1", **options):
        """A connection through the Service "rw" or "ro". Only nodes have kube-proxy's rules."""
        spec = self.namespace.get("services", f"{self.name}-{suffix}")["spec"]
        with lab.on_node(node):
            return self.connect(spec["clusterIP"], port=spec["ports"][0]["port"], **options)

    # Keys

    @contextmanager
    def in_use(self, *libraries, node="node1"):
        """Applications on `node` write through the Service before, during and after the block. Yields them.

        With no library named there is one, whose writes count only once a replica has them.
        """
        codes = [(library, CONNECT[library]) for library in libraries] or [("redis-py", CONFIRMING)]
        password = self.access.get("password") or ""
        fields = {"password": password, "options": {"password": password or None, **self.client_options}}
        with ExitStack() as stack:
            stack.enter_context(self.one_pod_behind_rw())
            # Some libraries give up if their first connection is refused.
            eventually(lambda: self.connect_through("rw", node).close())
            applications = [
                stack.enter_context(Application(self, library, code.format(**fields), node=node))
                for library, code in codes
            ]
            for application in applications:
                application.wait_working()
            yield applications if libraries else applications[0]
            for application in applications:
                application.wait_working()

    def write_keys(self, count=1000, prefix="key", size=0, without=()):
        """Writes to the primary itself, and waits until every linked replica but those in `without` has the keys."""
        values = {f"{prefix}:{n}": f"{prefix}-{n}".ljust(size, "x") for n in range(count)}
        commands = [("SET", *pair) for pair in values.items()]

        def write():
            roles = self.topology(without)
            with self.connect(roles.primary.ip, timeout=15) as connection:
                for start in range(0, count, BATCH):
                    assert set(connection.pipeline(commands[start : start + BATCH])) == {"OK"}
            return roles, self.member(roles.primary.pod).offset

        roles, offset = eventually(write)
        linked = [replica for replica in roles.replicas if replica.is_linked]
        wait_until(lambda: all(self.member(r.pod).offset >= offset for r in linked), "the replicas have the keys")
        self.written |= values
        return values

    def missing_keys(self, without=()):
        """The written keys that a client of the Service does not get, once that leads to the only primary."""

        def read():
            primary, keys, missing = self.topology(without).primary, list(self.written), []
            with self.connect_through("rw", primary.host, timeout=15) as connection:
                assert parse_info(connection.call("INFO", "server"))["run_id"] == primary.id
                for start in range(0, len(keys), BATCH):
                    batch = keys[start : start + BATCH]
                    values = connection.call("MGET", *batch)
                    missing += [key for key, value in zip(batch, values, strict=True) if value != self.written[key]]
            return missing

        return eventually(read)


def _targets(endpoint_slice):
    endpoints = endpoint_slice.get("endpoints") or []
    return [endpoint["targetRef"]["name"] for endpoint in endpoints if endpoint["conditions"].get("ready", True)]
