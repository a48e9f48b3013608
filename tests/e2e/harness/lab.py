"""Faults that only the lab can cause. Nodes go by their Kubernetes names, such as "node2"."""

import ctypes
import os
import re
import signal
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from ipaddress import ip_address
from pathlib import Path

from .kube import api, is_ready, kubectl, run
from .wait import in_parallel, wait_until

ROOT = Path(__file__).resolve().parents[3]


def command(*arguments):
    return run(ROOT / "scripts/lab", *arguments)


def state():
    return Path(os.environ["SHARDWARDEN_LAB_STATE"])


def control_ip():
    """Where pods reach the tests, and the lab's DNS."""
    return re.search(r"bind (\S+)", (state() / "Corefile").read_text())[1]


def nodes():
    return [node["metadata"]["name"] for node in api.list("nodes")]


def network(node):
    """The file of the node's network namespace."""
    return f"/run/netns/shardwarden-{state().name}.{node.removeprefix('node')}"


def _enter(namespace_file):
    if ctypes.CDLL(None, use_errno=True).setns(namespace_file.fileno(), 0):
        raise OSError(ctypes.get_errno(), f"cannot enter {namespace_file.name}")


@contextmanager
def on_node(node):
    """The sockets that this thread opens meanwhile are the node's, and stay so. Do not call the API in the block."""
    with open("/proc/thread-self/ns/net") as own, open(network(node)) as other:
        _enter(other)
        try:
            yield
        finally:
            _enter(own)


def power_off(node):
    command("stop-node", node.removeprefix("node"))


def power_on(node):
    """Boots the node, or adds it, and waits until it is Ready."""
    known = api.find("nodes", node)
    old_boot = known and known["status"]["nodeInfo"]["bootID"]
    command("start-node", node.removeprefix("node"))

    def has_booted():
        now = api.get("nodes", node)
        return now["status"]["nodeInfo"]["bootID"] != old_boot and is_ready(now) and not _is_tainted_down(now)

    wait_until(has_booted, f"{node} has booted")


def _is_tainted_down(node):
    return any(taint["key"].endswith(("not-ready", "unreachable")) for taint in node["spec"].get("taints", []))


def wait_ready(node):
    wait_until(lambda: is_ready(now := api.get("nodes", node)) and not _is_tainted_down(now), f"{node} is Ready")


def _drop_webhook_connections():
    """The API server keeps idle connections to a webhook pod that has died, and the next test would time out on one."""
    run("ss", "--kill", "--tcp", "dst", "10.192.0.0/11", "dport", "=", "8443")


@contextmanager
def powered_off(*names):
    in_parallel(power_off, names)
    try:
        yield
    finally:
        in_parallel(power_on, names)
        _drop_webhook_connections()


@contextmanager
def extra_node(node):
    power_on(node)
    try:
        command("add-volumes")
        yield
    finally:
        command("remove-node", node.removeprefix("node"))


@contextmanager
def partitioned(*targets):
    """Cuts off nodes, or pod IPs. Cutting off a pod disturbs no other test."""
    with ExitStack() as undo:
        for target in targets:
            if target.startswith("node"):
                undo.callback(wait_ready, target)
            command("partition", target.removeprefix("node"))
            undo.callback(command, "reconnect", target.removeprefix("node"))
        yield


@contextmanager
def _filtered(pod, others, verdict, but=None):
    """With `but`, for all addresses but that one and those of the others."""
    ip, ips = pod["status"]["podIP"], ", ".join(other["status"]["podIP"] for other in others)
    ips = f"!= {{ {ips}, {but} }}" if but else f"{{ {ips} }}"
    nft = ["nsenter", f"--net={network(pod['spec']['nodeName'])}", "nft"]
    table = "table inet between_" + ip.replace(".", "_")
    rules = f"ip saddr {ip} ip daddr {ips} {verdict}; ip daddr {ip} ip saddr {ips} {verdict};"
    run(*nft, f"{table} {{ chain through {{ type filter hook forward priority -400; {rules} }}; }}")
    try:
        yield
    finally:
        run(*nft, f"delete {table}")


def separated(pod, others):
    """Drops what the pod exchanges with these other pods, and nothing else."""
    return _filtered(pod, others, "drop")


def secluded(pod, others):
    """Drops what the pod exchanges with all pods but these, also with those that are yet to start."""
    return _filtered(pod, others, "drop", but=control_ip())


def narrowed(pod, others):
    """Lets at most 2 MB a second pass between the pod and these others."""
    return _filtered(pod, others, "limit rate over 2 mbytes/second drop")


@contextmanager
def cordoned(*names):
    kubectl("cordon", *names)
    try:
        yield
    finally:
        kubectl("uncordon", *names)


def only_schedulable(node):
    """New pods meanwhile get this node, or none."""
    return cordoned(*(other for other in nodes() if other != node))


def load_sentinel_image(folder):
    """Valkey's image with `valkey-sentinel` too, packed in a new folder. Returns it as the example chart's value."""
    command("rootfs", folder, "valkey-server", "valkey-cli")
    (folder / "usr/local/bin/valkey-sentinel").symlink_to("valkey-server")
    command("image", "lab.test/valkey:9-full", folder)
    return {"repository": "lab.test/valkey", "tag": "9-full"}


@contextmanager
def api_server_stopped():
    command("stop-api")
    try:
        yield
    finally:
        command("start-api")


def disk_of(volume):
    """The folder of a PersistentVolume."""
    node = volume["metadata"]["labels"]["kubernetes.io/hostname"].removeprefix("node")
    return state() / "nodes" / node / "lib/disks" / Path(volume["spec"]["local"]["path"]).name


def set_next_ip(node, ip):
    """Makes the node give this address to its next pod."""
    folder = state() / "nodes" / node.removeprefix("node") / "lib/cni/networks/lab"
    wait_until(lambda: not (folder / ip).exists(), f"{ip} is free")
    (folder / "last_reserved_ip.0").write_text(str(ip_address(ip) - 1))


def container_pids(pod, container=None):
    """The machine's process ids for a container of the pod; by default its first."""
    name = container or pod["spec"]["containers"][0]["name"]
    status = {s["name"]: s for s in pod["status"]["containerStatuses"]}[name]
    hierarchy = (state() / "cgroups").read_text().split()[1]
    cgroup = Path(hierarchy, pod["spec"]["nodeName"], "k8s.io", status["containerID"].split("//")[1])
    return sorted(int(pid) for pid in (cgroup / "cgroup.procs").read_text().split())


def forked_pids(pod):
    """The processes that the pod's server has forked, to write a snapshot."""
    pids = container_pids(pod)
    parents = {pid: int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1]) for pid in pids}
    return [pid for pid in pids if parents[pid] in pids]


def signal_processes(pids, number=signal.SIGKILL):
    for pid in pids:
        with suppress(ProcessLookupError):  # it has ended meanwhile
            os.kill(pid, number)


def signal_container(pod, number=signal.SIGKILL, container=None):
    pids = container_pids(pod, container)
    assert pids, f"the container of {pod['metadata']['name']} is not running"
    signal_processes(pids, number)


@contextmanager
def frozen_processes(pids):
    assert pids, "there is no process to freeze"
    signal_processes(pids, signal.SIGSTOP)
    try:
        yield
    finally:
        signal_processes(pids, signal.SIGCONT)


def frozen(pod):
    """The pod's container hangs: it accepts connections, and answers none."""
    return frozen_processes(container_pids(pod))


@contextmanager
def throttled(pod):
    """The pod's container runs for 2 ms in every 100, as under a tight CPU limit. It is slow, and never silent."""
    pids, ending = container_pids(pod), threading.Event()

    def throttle():
        while not ending.is_set():
            with frozen_processes(pids):
                ending.wait(0.098)
            time.sleep(0.002)

    assert pids, f"the container of {pod['metadata']['name']} is not running"
    thread = threading.Thread(target=throttle)
    thread.start()
    try:
        yield
    finally:
        ending.set()
        thread.join()
