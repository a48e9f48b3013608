"""`mode: replication` and three Sentinels go through the same event at the same moment, each with its usual client."""

from collections import Counter
from contextlib import ExitStack, contextmanager
from statistics import median

import pytest
from operations import rollout
from sentinels import Sentinels

from figures import assert_goals, figure
from harness import GRACE, Application, eventually, in_parallel, lab, wait_until

ROUNDS = 3
RATE = 50
OPTIONS = """
import redis, redis.backoff, redis.retry
timeouts = {"socket_timeout": 1, "socket_connect_timeout": 1}
retry = redis.retry.Retry(redis.backoff.ConstantBackoff(0.2), 3)
"""
PLAIN = OPTIONS + "cluster = redis.Redis(host, retry=retry, **timeouts)"
# A Sentinel that does not answer is not tried again, as the next one is asked.
AWARE = """
sentinels = redis.Sentinel([(ip, 26379) for ip in {}], sentinel_kwargs=timeouts | {{"retry": None}})
cluster = sentinels.master_for("cache", retry=retry, **timeouts)
"""


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return lab.load_sentinel_image(tmp_path_factory.mktemp("sentinel") / "image")


@pytest.fixture
def side_by_side(new_namespace, image):
    @contextmanager
    def install(node, persistence):
        """Yields ours and theirs, both new, with their primaries on this node and their clients on another."""
        values = {"persistence": persistence, "podManagementPolicy": "OrderedReady"}
        with lab.only_schedulable(node):
            ours = new_namespace().install_replication(image=image, annotations={GRACE: None}, **values)
            theirs = Sentinels(new_namespace(), image, **values)
            wait_until(lambda: all(c.pod(c.home)["spec"].get("nodeName") for c in (ours, theirs)), "both have the node")
        elsewhere = next(other for other in lab.nodes() if other != node)
        for cluster in (ours, theirs):
            assert cluster.wait_led_by(cluster.home).primary.host == node
            cluster.write_keys(20_000)
        eventually(lambda: ours.connect_through("rw", elsewhere).close())
        with ExitStack() as stack:
            applications = [
                stack.enter_context(Application(cluster, "redis-py", code, RATE, elsewhere))
                for cluster, code in ((ours, PLAIN), (theirs, OPTIONS + AWARE.format(theirs.addresses)))
            ]
            for application in applications:
                application.wait_working()
            yield applications

    return install


def finish(applications):
    for application in applications:
        application.cluster.namespace.remove()
    wait_until(lambda: not any(application.cluster.pods() for application in applications), "the pods are gone")


def compare(event, outages, factor):
    ours, theirs = zip(*outages, strict=True)
    ratio = median(theirs) / median(ours)
    spreads = [f"{median(times):.2f} s ({min(times):.2f} to {max(times):.2f})" for times in (ours, theirs)]
    goal = "No longer than Sentinel's" if factor == 1 else f"{factor}× less than Sentinel's"
    figure(f"Median write outage {event}", f"{spreads[0]}, against {spreads[1]}: {ratio:.1f}×", goal, ratio >= factor)
    assert_goals(1)


@pytest.mark.parametrize("persistence", [False, True], ids=["in memory", "with a log"])
def test_a_crash(side_by_side, persistence):
    """With a log, Sentinel's primary is back before it is missed, so its outage is the container's restart."""
    outages = []
    for node in (lab.nodes() * ROUNDS)[:ROUNDS]:
        with side_by_side(node, persistence) as applications:
            pods = [application.cluster.pod("cache-0") for application in applications]
            in_parallel(lab.signal_container, pods)
            for application in applications:
                application.wait_working()
            for application in applications:
                application.cluster.wait_healthy()
                application.wait_working()
        outages.append([application.longest_outage() for application in applications])
        finish(applications)
    compare(f"after a crash, {'with a log' if persistence else 'in memory'}", outages, 3)


@pytest.mark.parametrize("with_leader", [False, True], ids=["alone", "with the leader"])
def test_a_power_cut(side_by_side, shardwarden, with_leader):
    outages = []
    for _ in range(ROUNDS):
        shardwarden.wait_reachable()
        leader = shardwarden.leader()["spec"]["nodeName"]
        node = leader if with_leader else next(other for other in lab.nodes() if other != leader)
        with side_by_side(node, persistence=True) as applications, lab.powered_off(node):
            for application in applications:
                application.wait_working()
            outages.append([application.longest_outage() for application in applications])
        finish(applications)
    compare("after a power cut" + ", of shardwarden's leader too" * with_leader, outages, 1)


def test_a_rollout(side_by_side):
    totals, outages = [Counter(), Counter()], []
    for node in (lab.nodes() * ROUNDS)[:ROUNDS]:
        with side_by_side(node, persistence=True) as applications:
            in_parallel(lambda application: rollout(application.cluster), applications)
            for application in applications:
                application.wait_working()
        for application, total in zip(applications, totals, strict=True):
            lost = len(application.cluster.missing_keys())
            total.update(writes=len(application.ended), failed=len(application.errors()), lost=lost)
            print(Counter(error[:80] for error in application.errors()).most_common(3))
        outages.append([application.longest_outage() for application in applications])
        finish(applications)
    for name, total, times in zip(("shardwarden", "Sentinel"), totals, zip(*outages, strict=True), strict=True):
        measured = f"{total['failed']} failed and {total['lost']} lost of {total['writes']}; outage {max(times):.2f} s"
        goal = ("None failed or lost", not total["failed"] + total["lost"]) if name == "shardwarden" else ()
        figure(f"Writes in {ROUNDS} rollouts under {name}", measured, *goal)
    assert_goals(2)
