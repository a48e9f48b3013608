"""What a failed test leaves for the person who reads it."""

import json

from .installation import Installation
from .replication import Replication


def attempt(look, *arguments):
    try:
        return look(*arguments)
    except (OSError, LookupError) as error:
        return f"({error!r})"


def pods(namespace):
    return namespace.kubectl("get", "pods", "-o", "wide", "-L", "valkey.io/shard-index,shardwarden.io/role")


def events(namespace):
    warnings = [e for e in namespace.list("events") if e["type"] == "Warning" and "shardwarden" not in str(e["source"])]
    return "\n".join(
        f"{e['metadata']['creationTimestamp'][11:19]} {e['involvedObject']['name']} {e['reason']}: {e.get('message')}"
        for e in warnings[-10:] + namespace.events()[-40:]
    )


def status(cluster):
    record = cluster.record()
    rows = [record["status"]["phase"] + ": " + record["status"]["summary"], *record.get("leaving", [])]
    rows += [{key: record[key]} for key in ("vote", "reign") if key in record]
    return "\n".join(map(json.dumps, rows + record["status"]["notes"] + record["status"]["members"]))


def server(cluster, name):
    if isinstance(cluster, Replication):
        return repr(cluster.member(name))
    with cluster.connect(cluster.pod(name)["status"]["podIP"], timeout=1) as connection:
        nodes = [line.split() for line in connection.call("CLUSTER", "NODES").splitlines()]
    return "\n".join(" ".join([n[0][:6], n[1].split("@")[0], n[2], n[3][:6], *n[6:14]]) for n in sorted(nodes))


def server_log(namespace, name):
    return namespace.get("pods", f"{name}/log", tailLines=6)


def log(namespace):
    """The whole log of an installation in this namespace, or else what the shared one says about the namespace."""
    own = namespace.list("deployments", "app.kubernetes.io/name=shardwarden")
    if own:
        return Installation(own[0]["metadata"]["name"], namespace.name).logs()[-12000:]
    return "\n".join([line for line in Installation().logs().splitlines() if namespace.name in line][-80:])


def describe(namespace):
    sections = [("pods", attempt(pods, namespace)), ("events", attempt(events, namespace))]
    for cluster in namespace.clusters:
        sections.append((f"status of {cluster.name}", attempt(status, cluster)))
        names = attempt(cluster.pods)
        for name in list(names)[:9] if isinstance(names, dict) else []:
            sections.append((name, attempt(server, cluster, name) + "\n" + attempt(server_log, namespace, name)))
    sections.append(("shardwarden", attempt(log, namespace)))
    return "\n".join(f"--- {title}\n{text}" for title, text in sections)
