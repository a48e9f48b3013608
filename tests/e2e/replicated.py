"""What the tests of `mode: replication` share."""

from contextlib import ExitStack

from harness import eventually, lab, wait_until

# Valkey's 5 s before each full sync would be most of a test's time.
QUICK_SYNC = "repl-diskless-sync-delay 1"
NO_FAILBACK = {"shardwarden.io/failback": "false"}


def hand_to(cluster, name):
    """Makes this member lead, by deleting the primary's pod while no other replica answers. Needs NO_FAILBACK."""
    roles = cluster.wait_healthy()
    if roles.primary.name != name:
        with ExitStack() as stack:
            for other in roles.replicas:
                if other.name != name:
                    stack.enter_context(lab.frozen(other.pod))
            cluster.delete_pod(roles.primary.name)
            wait_until(lambda: cluster.behind("rw") == [name], f"{name} leads")
    return cluster.wait_led_by(name)


def install_with_home_on(node, namespace, **values):
    """Disruptive: it cordons the other nodes for a moment."""
    with lab.only_schedulable(node):
        cluster = namespace.install_replication(podManagementPolicy="OrderedReady", **values)
        wait_until(lambda: cluster.pod(cluster.home)["spec"].get("nodeName"), "the home has its node")
    return cluster


def install_for(warden, namespace, **values):
    """The API server may not reach a new installation at the first try."""
    values = {"annotations": NO_FAILBACK, "extraConfig": QUICK_SYNC, **warden.as_owner(), **values}
    objects = namespace.render(shards=1, replicas=2, mode="replication", **values)
    eventually(lambda: namespace.apply(list(objects.values())))
    return namespace.replication()
