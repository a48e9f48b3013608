"""One Valkey Cluster in a test's namespace: its pods, its topology, its record and its keys."""

import itertools
import json
from collections import defaultdict
from pathlib import Path

from . import lab
from .kube import is_terminating
from .topology import Member, Topology
from .valkey import SLOTS, Connection, key_slot, parse_info, parse_nodes
from .wait import TIMEOUT, eventually, wait_until

VALKEY = {"repository": "lab.test/valkey", "tag": "9"}
REDIS = {"repository": "lab.test/redis", "tag": "7.0"}
BATCH = 2000


class Cluster:
    """`access` goes to Connection: port, password, user, tls. `selector` finds the pods without our labels."""

    def __init__(self, namespace, name, shards=None, replicas=None, selector=None, **access):
        self.namespace, self.name, self.shards, self.replicas = namespace, name, shards, replicas
        self.selector = selector or f"shardwarden.io/cluster={name}"
        self.access = access
        self.address = f"{name}.{namespace.name}.svc"
        self.written = {}

    # Kubernetes

    def pods(self):
        return {pod["metadata"]["name"]: pod for pod in self.namespace.list("pods", self.selector)}

    def pod(self, name):
        return self.namespace.get("pods", name)

    def uids(self):
        return {name: pod["metadata"]["uid"] for name, pod in self.pods().items()}

    def record(self):
        return json.loads(self.namespace.get("configmaps", f"shardwarden-{self.name}")["data"]["record.json"])

    def status(self):
        return self.record()["status"]

    def changes(self, kind):
        """The entries of one kind in the record's history."""
        return [change for change in self.record().get("history", []) if change["kind"] == kind]

    def notes(self, note_id):
        """The messages of the status's notes with this id."""
        return [note["message"] for note in self.status()["notes"] if note["id"] == note_id]

    def wait_note(self, note_id, timeout=TIMEOUT):
        """Waits for a note in the status, and returns its message."""
        return eventually(lambda: {n["id"]: n["message"] for n in self.status()["notes"]}[note_id], timeout)

    def wait_warning(self, note_id, *words):
        """Waits until a warning in the status and a Warning Event both have these words. Returns the message."""

        def warns():
            said = {event["message"] for event in self.namespace.events(note_id) if event["type"] == "Warning"}
            notes = self.status()["notes"]
            shown = [note["message"] for note in notes if (note["kind"], note["id"]) == ("warning", note_id)]
            found = [message for message in shown if message in said and all(word in message for word in words)]
            assert found, f"no warning {note_id} with {words} in {notes}, or no Event of it"
            return found[0]

        return eventually(warns)

    def wait_no_note(self, note_id):
        wait_until(lambda: not self.notes(note_id), f"the note {note_id} is gone")

    def annotate(self, **settings):
        """Sets live settings on the StatefulSet: annotate(takeover_after="5s"). None removes one."""
        annotations = {"shardwarden.io/" + key.replace("_", "-"): value for key, value in settings.items()}
        self.namespace.patch("statefulsets", self.name, {"metadata": {"annotations": annotations}})

    def kill(self, name):
        """SIGKILL to the pod's first container. Waits first until Kubernetes shows the one that is running."""
        eventually(lambda: lab.signal_container(self.pod(name)))

    def delete_pod(self, name, **options):
        """Deletes the pod as a person would, and waits until it is gone."""
        uid = self.namespace.delete("pods", name, **options)["metadata"]["uid"]
        wait_until(lambda: uid not in self.uids().values(), f"{name} is gone")

    def evict(self, name):
        """Asks until the pod may go, and waits until it is gone."""
        uid = self.uids()[name]
        wait_until(lambda: self.namespace.try_evict(name) is None, f"{name} may go")
        wait_until(lambda: uid not in self.uids().values(), f"{name} is gone")

    def ungate(self, *names):
        """Lets pods of Namespace.install_gated be scheduled, and waits until their servers answer."""
        for name in names:
            wait_until(lambda name=name: self.pod(name)["spec"].get("schedulingGates"), f"{name} is at the gate")
            self.namespace.patch("pods", name, {"spec": {"schedulingGates": None}})
        for name in names:
            eventually(lambda name=name: self.call(name, "INFO", "server"))

    def scale(self, shards):
        self.namespace.kubectl("scale", f"statefulset/{self.name}", f"--replicas={shards * (self.replicas + 1)}")
        self.shards = shards

    def wait_replaced(self, old_uids, timeout=3 * TIMEOUT):
        """Waits until none of these pods is left, and the cluster is healthy."""
        wait_until(lambda: not set(old_uids.values()) & set(self.uids().values()), "the pods are replaced", timeout)
        return self.wait_healthy()

    # Valkey

    def connect(self, ip, **options):
        return Connection(ip, **{**self.access, **options})

    def call(self, name, *command):
        with self.connect(self.pod(name)["status"]["podIP"]) as connection:
            return connection.call(*command)

    def info(self, name, *sections):
        return parse_info(self.call(name, "INFO", *sections))

    def calls(self, name, command, field="calls"):
        """How often the server has run a command, such as "cluster|meet"."""
        stats = self.info(name, "commandstats").get(f"cmdstat_{command}", f"{field}=0")
        return int(dict(pair.split("=") for pair in stats.split(","))[field])

    def configure(self, setting, value, names=None):
        """CONFIG SET on these pods, or on all."""
        for name in names or self.pods():
            self.call(name, "CONFIG", "SET", setting, value)

    def data_folder(self, name):
        """The server's /data, for as long as its container runs."""
        return eventually(lambda: Path(f"/proc/{lab.container_pids(self.pod(name))[0]}/root/data"))

    def running_slot_jobs(self, name):
        """The server's imports and exports that have not ended. Needs Valkey 9."""
        replies = self.call(name, "CLUSTER", "GETSLOTMIGRATIONS")
        jobs = [dict(zip(reply[::2], reply[1::2], strict=True)) for reply in replies]
        return [job for job in jobs if job["state"] not in ("success", "failed", "cancelled")]

    def wait_observed(self, name):
        """Waits until shardwarden has had a whole look at the server, from now on. No one else may be asking it."""
        goal = eventually(lambda: self.calls(name, "cluster|nodes")) + 2
        wait_until(lambda: self.calls(name, "cluster|nodes") >= goal, f"shardwarden has looked at {name}")

    def member(self, pod):
        """`pod` is a pod or its name."""
        pod = self.pod(pod) if isinstance(pod, str) else pod
        with self.connect(pod["status"]["podIP"]) as connection:
            view = parse_nodes(connection.call("CLUSTER", "NODES"))
            info = parse_info(connection.call("INFO")) | parse_info(connection.call("CLUSTER", "INFO"))
        return Member(pod, view, info)

    def topology(self, without=()):
        """Asks every pod, but for the names in `without`. Raises if one does not answer."""
        return Topology([self.member(pod) for name, pod in self.pods().items() if name not in without])

    def assert_whole(self):
        """By Valkey's word alone: the cluster has the expected shape, and nothing is amiss. Returns the topology."""
        topology = self.topology()
        assert not any(is_terminating(member.pod) for member in topology.members)
        topology.assert_whole()
        assert self.shards in (None, len(topology.shards)), topology
        assert sum(len(shard.members) for shard in topology.shards) == len(topology.members), topology
        assert all(self.replicas in (None, len(shard.replicas)) for shard in topology.shards), topology
        return topology

    def assert_healthy(self):
        """It is whole, shardwarden says so and has nothing left to do, and the role labels are true."""
        status = self.status()
        assert status["phase"] == "Healthy", status["summary"]
        assert [note for note in status["notes"] if note["kind"] != "warning"] == []
        topology = self.assert_whole()
        for member in topology.members:
            assert member.labels.get("shardwarden.io/role") == ("primary" if member.is_primary else "replica"), member
        return topology

    def assert_placed(self, topology):
        """Each shard has a shard index of its own, and its members are on different nodes."""
        indexes = [{m.labels["valkey.io/shard-index"] for m in shard.members} for shard in topology.shards]
        assert all(len(index) == 1 for index in indexes) and len(set.union(*indexes)) == len(indexes), topology
        assert all(len({m.host for m in shard.members}) == len(shard.members) for shard in topology.shards), topology

    def wait_healthy(self, timeout=TIMEOUT):
        return eventually(self.assert_healthy, timeout)

    def wait_even(self):
        """Waits until it is healthy, and the slots are spread evenly."""

        def is_even():
            topology = self.assert_healthy()
            topology.assert_even()
            return topology

        return eventually(is_even)

    def wait_promoted(self, shard, timeout=TIMEOUT):
        """Waits until a replica of `shard`, from an earlier topology, is its primary. Returns that member."""

        def promoted():
            return [member for replica in shard.replicas if (member := self.member(replica.pod)).is_primary]

        return wait_until(promoted, f"a replica of {shard.primary} is promoted", timeout, interval=0.1)[0]

    # Keys

    def write_keys(self, count=1000, prefix="key", size=0, without=(), slots=range(SLOTS)):
        """Writes keys in `slots`, waits until every linked replica has them, and remembers them in `written`."""
        numbers = itertools.islice((n for n in itertools.count() if key_slot(f"{prefix}:{n}") in slots), count)
        values = {f"{prefix}:{n}": f"{prefix}-{n}".ljust(size, "x") for n in numbers}

        def write():
            for shard, keys in self._route(values, without):
                with self.connect(shard.primary.ip, timeout=15) as connection:
                    for start in range(0, len(keys), BATCH):
                        batch = [("SET", key, values[key]) for key in keys[start : start + BATCH]]
                        assert set(connection.pipeline(batch)) == {"OK"}
                    linked = sum(replica.is_linked for replica in shard.replicas)
                    assert connection.call("WAIT", linked, 10_000) >= linked

        eventually(write)
        self.written |= values
        return values

    def missing_keys(self, without=()):
        """The written keys that their slots' owners do not have. Waits until every slot answers."""

        def read():
            missing = []
            for shard, keys in self._route(self.written, without):
                with self.connect(shard.primary.ip) as connection:
                    for start in range(0, len(keys), BATCH):
                        batch = keys[start : start + BATCH]
                        for key, reply in zip(batch, connection.pipeline([("GET", k) for k in batch]), strict=True):
                            if isinstance(reply, Exception):
                                raise reply
                            if reply != self.written[key]:
                                missing.append(key)
            return missing

        return eventually(read)

    def assert_no_key_lost(self, without=()):
        assert self.written, "the test wrote no keys"
        missing = self.missing_keys(without)
        assert not missing, f"{len(missing)} of {len(self.written)} keys are lost, such as {missing[:5]}"

    def _route(self, keys, without):
        shards = self.topology(without).shards
        owners = {slot: index for index, shard in enumerate(shards) for slot in shard.primary.node.slots}
        groups = defaultdict(list)
        for key in keys:
            groups[owners[key_slot(key)]].append(key)
        return [(shards[index], group) for index, group in groups.items()]
