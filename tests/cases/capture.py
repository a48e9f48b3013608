"""Records tests/cases/captured from a real API server. With shardwarden installed in a lab:

scripts/lab run /usr/bin/python3 tests/cases/capture.py
"""

import json
import sys
from pathlib import Path

import yaml

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
from other_webhook import other_webhook  # noqa: E402

from harness import ROOT, Namespace, wait_until  # noqa: E402

RESOURCES = ["pods", "pods/binding", "pods/eviction", "statefulsets", "statefulsets/scale", "deployments"]
seen = []


def recorder(namespace, kind, route):
    """Its name sorts before shardwarden's, so it sees a pod before shardwarden has changed it."""
    return other_webhook(namespace, kind, "a-recorder", RESOURCES, lambda review: seen.append((route, review)))


def keep(namespace, file, route, kind, operation, name):
    def find():
        for path, review in seen:
            request = review["request"]
            if (path, request["kind"]["kind"], request["operation"], request.get("name", "")) == wanted:
                return review
        return None

    wanted = (route, kind, operation, name)
    text = json.dumps(wait_until(find, f"{file} is seen"), separators=(",", ":")).replace(namespace.name, "shop")
    (ROOT / f"tests/cases/captured/{file}.json").write_text(text + "\n")


def capture(namespace):
    objects = namespace.render(persistence=True, password="example", readinessProbe="ping", resources={})
    wait_until(lambda: namespace.apply(objects["StatefulSet"], "--dry-run=server") and seen, "the recorder is called")
    seen.clear()
    namespace.apply(list(objects.values()))
    keep(namespace, "statefulset-create", "/validate", "StatefulSet", "CREATE", "cache")
    keep(namespace, "pod-create", "/mutate", "Pod", "CREATE", "cache-3")
    keep(namespace, "pod-placed", "/validate", "Pod", "CREATE", "cache-3")
    keep(namespace, "binding", "/mutate", "Binding", "CREATE", "cache-3")
    namespace.kubectl("rollout", "status", "statefulset/cache")
    seen.clear()
    namespace.kubectl("label", "pod", "cache-3", "team=checkout")
    keep(namespace, "pod-update", "/validate", "Pod", "UPDATE", "cache-3")
    namespace.kubectl("annotate", "statefulset", "cache", "team=checkout")
    keep(namespace, "statefulset-update", "/validate", "StatefulSet", "UPDATE", "cache")
    namespace.kubectl("scale", "statefulset", "cache", "--replicas=8", "--dry-run=server")
    keep(namespace, "scale", "/validate", "Scale", "UPDATE", "cache")
    namespace.kubectl("annotate", "statefulset", "cache", "shardwarden.io/manage=observe")
    namespace.create(
        "pods", {"metadata": {"name": "cache-3"}, "deleteOptions": {"dryRun": ["All"]}}, "cache-3/eviction"
    )
    keep(namespace, "eviction-dry-run", "/validate", "Eviction", "CREATE", "cache-3")
    namespace.delete("statefulsets", "cache")
    keep(namespace, "pod-delete", "/validate", "Pod", "DELETE", "cache-3")

    _, members = yaml.safe_load_all((ROOT / "manifests/examples/by-name.yaml").read_text())
    wait_until(lambda: not namespace.find("configmaps", "shardwarden-cache"), "the first cluster is gone")
    namespace.apply([item for item in members["items"] if item["metadata"]["name"] == "cache-1-0"])
    keep(namespace, "deployment-create", "/validate", "Deployment", "CREATE", "cache-1-0")
    keep(namespace, "deployment-pod-create", "/mutate", "Pod", "CREATE", "")


def main():
    namespace = Namespace("capture")
    try:
        with recorder(namespace, "mutating", "/mutate"), recorder(namespace, "validating", "/validate"):
            capture(namespace)
    finally:
        namespace.remove()


if __name__ == "__main__":
    main()
