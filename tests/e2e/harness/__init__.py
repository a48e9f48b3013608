"""What the end-to-end tests, the benchmarks and the soak test share. It runs in the lab's network, as root."""

from . import lab
from .application import Application
from .cluster import REDIS, VALKEY, Cluster
from .installation import Installation
from .kube import ApiError, CommandError, api, helm, kubectl, run
from .lab import ROOT
from .namespace import GRACE, Namespace
from .replication import Replication
from .valkey import Connection, ValkeyError, key_slot
from .variations import variation
from .wait import eventually, in_parallel, wait_until
from .writer import Writer

__all__ = [
    "GRACE",
    "REDIS",
    "ROOT",
    "VALKEY",
    "ApiError",
    "Application",
    "Cluster",
    "CommandError",
    "Connection",
    "Installation",
    "Namespace",
    "Replication",
    "ValkeyError",
    "Writer",
    "api",
    "eventually",
    "helm",
    "in_parallel",
    "key_slot",
    "kubectl",
    "lab",
    "run",
    "variation",
    "wait_until",
]
