"""A test's own namespace."""

import json
import os
import secrets

import yaml

from .cluster import VALKEY, Cluster
from .kube import QUICKLY, Api, ApiError, api, helm, kubectl
from .lab import ROOT
from .replication import Replication
from .wait import wait_until

CHART = ROOT / "manifests/helm/valkey-cluster"
GRACE = "shardwarden.io/client-grace"


class Namespace(Api):
    """The API within a fresh namespace: get, find, list, create, patch and delete, and the methods below."""

    def __init__(self, hint, labels=None):
        self.name = f"{hint}-{secrets.token_hex(4)}"
        super().__init__(self.name)
        self.clusters = []
        api.create("namespaces", {"metadata": {"name": self.name, "labels": labels or {}}})
        wait_until(lambda: self.find("serviceaccounts", "default"), "the namespace is usable", interval=0.05)

    def kubectl(self, *arguments, **options):
        return kubectl("--namespace", self.name, *arguments, **options)

    def helm(self, *arguments, **options):
        return helm("--namespace", self.name, *arguments, **options)

    def apply(self, manifests, *arguments, **options):
        """Takes YAML text, an object or a list of objects."""
        if not isinstance(manifests, str):
            manifests = yaml.safe_dump_all(manifests if isinstance(manifests, list) else [manifests])
        return self.kubectl("apply", "--validate=false", "-f", "-", *arguments, stdin=manifests, **options)

    def cluster(self, name, shards=None, replicas=None, **options):
        """A handle on a cluster that the test deploys by itself."""
        self.clusters.append(Cluster(self, name, shards, replicas, **options))
        return self.clusters[-1]

    def replication(self, name="cache", replicas=2, **options):
        """The same, for `mode: replication`."""
        self.clusters.append(Replication(self, name, replicas, **options))
        return self.clusters[-1]

    def install_replication(self, name="cache", replicas=2, persistence=False, password=None, **values):
        """As `install`, for one primary with replicas."""
        values = chart_values(1, replicas, persistence, password, mode="replication", **values)
        self.helm("install", name, CHART, *QUICKLY, "-f", "-", stdin=json.dumps(values))
        return self.replication(name, replicas, selector=f"app.kubernetes.io/instance={name}", password=password)

    def install(self, name="cache", shards=3, replicas=1, persistence=False, password=None, **values):
        """Installs the example chart, and does not wait. `values` are the chart's, such as image=REDIS."""
        values = chart_values(shards, replicas, persistence, password, **values)
        self.helm("install", name, CHART, *QUICKLY, "-f", "-", stdin=json.dumps(values))
        return self.cluster(name, shards, replicas, selector=f"app.kubernetes.io/instance={name}", password=password)

    def install_gated(self, name="cache", shards=3, replicas=1, pending=(), **options):
        """Like install, but the pods in `pending`, and all after the first ones, stay Pending until Cluster.ungate."""
        objects = self.render(name, shards, replicas, **options)
        objects["StatefulSet"]["spec"]["template"]["spec"]["schedulingGates"] = [{"name": "lab.test/gate"}]
        self.apply(list(objects.values()))
        cluster = self.cluster(name, shards, replicas, password=options.get("password"))
        pods = [f"{name}-{ordinal}" for ordinal in range(shards * (replicas + 1))]
        cluster.ungate(*(pod for pod in pods if pod not in pending))
        return cluster

    def uninstall(self, cluster):
        """Waits until only the claims are left."""
        self.helm("uninstall", cluster.name)
        record = f"shardwarden-{cluster.name}"
        wait_until(lambda: not cluster.pods() and not self.find("configmaps", record), f"{cluster.name} is gone")
        self.clusters.remove(cluster)

    def upgrade(self, name, **values):
        self.helm("upgrade", name, CHART, *QUICKLY, "--reuse-values", "-f", "-", stdin=json.dumps(values))

    def render(self, name="cache", shards=3, replicas=1, persistence=False, password=None, **values):
        """The objects that `install` would create, by kind, for a test to change and apply."""
        values = chart_values(shards, replicas, persistence, password, **values)
        text = self.helm("template", name, CHART, "-f", "-", stdin=json.dumps(values))
        return {document["kind"]: document for document in yaml.safe_load_all(text)}

    def evict(self, pod):
        """Asks once. A refusal raises ApiError."""
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
        self.create("pods", eviction, f"{pod}/eviction")

    def try_evict(self, pod):
        """Asks once. Returns why the eviction has to wait, or None if it went through."""
        try:
            return self.evict(pod)
        except ApiError as error:
            if error.status != 429:
                raise
            return error.message

    def events(self, reason=None):
        """shardwarden's Events, oldest first."""
        ours = [e for e in self.list("events") if "shardwarden" in str((e.get("source"), e.get("reportingComponent")))]
        ours.sort(key=lambda event: int(event["metadata"]["resourceVersion"]))
        return [event for event in ours if reason in (None, event["reason"])]

    def wait_event(self, reason):
        return wait_until(lambda: self.events(reason), f"there is an Event {reason}")[0]

    def remove(self):
        # The namespace controller starts only after 5 s, and the pods would use the CPU meanwhile.
        for resource in ("statefulsets", "deployments", "pods"):
            self.delete(resource, "", gracePeriodSeconds=1)
        # Emptying a namespace takes hundreds of requests, and a lab that is about to go down can do without.
        if not os.environ.get("SHARDWARDEN_DISPOSABLE_LAB") and api.find("namespaces", self.name):
            api.delete("namespaces", self.name)


def chart_values(shards, replicas, persistence, password, annotations=(), **values):
    """The grace is short, as a Writer would use all of it at each handover. An annotation of None is left out."""
    annotations = {GRACE: "1s", **dict(annotations)}
    return {
        "annotations": {key: value for key, value in annotations.items() if value is not None},
        "image": VALKEY,
        "shards": shards,
        "replicasPerShard": replicas,
        "persistence": {"enabled": persistence},
        "auth": {"password": password or ""},
        "readinessProbe": "none",
        "resources": {"requests": None},
        "networkPolicy": {"enabled": False},
        **values,
    }
