"""What the tests of the example chart's own features share. Each runs in both modes."""

from replicated import QUICK_SYNC

from harness import Writer

RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}


def install(namespace, mode, name="cache", shards=1, replicas=1, **values):
    values = {"extraConfig": QUICK_SYNC, **values}
    if mode == "replication":
        return namespace.install_replication(name, replicas, **values)
    return namespace.install(name, shards, replicas, **values)


def writing(cluster):
    return cluster.in_use("redis-py") if hasattr(cluster, "in_use") else Writer(cluster)


def primaries(cluster):
    topology = cluster.topology()
    return [member for member in topology.members if member.is_primary]


def replicas(cluster):
    topology = cluster.topology()
    return [member for member in topology.members if not member.is_primary]
