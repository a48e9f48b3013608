"""The example chart's sidecars."""

import urllib.request

import pytest
from example_chart import RESTRICTED, install, primaries, writing

from harness import eventually, lab, variation

# It looks more like the server than the server does: its name, its image, its command and its port all say so.
EXPORTER = {
    "name": "valkey-stats",
    "image": "lab.test/valkey:9",
    "command": [
        "sh",
        "-c",
        """trap exit TERM; valkey-server --version >/page/version; httpd -p 9121 -h /page
        while :; do valkey-cli -s /page/socket info >/page/next && mv /page/next /page/metrics; sleep 1; done""",
    ],
    "ports": [{"name": "redis", "containerPort": 9121}],
    "env": [{"name": "REDISCLI_AUTH", "valueFrom": {"secretKeyRef": {"name": "cache", "key": "password"}}}],
    "volumeMounts": [{"name": "page", "mountPath": "/page"}],
}


def scrape(ip):
    with urllib.request.urlopen(f"http://{ip}:9121/metrics", timeout=5) as response:
        return response.read().decode()


@pytest.mark.parametrize("mode", [variation("cluster"), variation("replication")])
def test_an_exporter_runs_beside_the_server_and_is_not_taken_for_it(new_namespace, mode):
    namespace = new_namespace(RESTRICTED)
    cluster = install(
        namespace,
        mode,
        password="s3cret",
        extraConfig="unixsocket /page/socket",
        sidecars=[EXPORTER],
        extraVolumes=[{"name": "page", "emptyDir": {}}],
        extraVolumeMounts=EXPORTER["volumeMounts"],
        networkPolicy={"enabled": True},
    )
    cluster.wait_healthy()
    cluster.write_keys(100)
    [primary] = primaries(cluster)

    def is_scraped_through_the_service():
        [endpoints] = namespace.list("endpointslices", "kubernetes.io/service-name=cache")
        assert {port["name"]: port["port"] for port in endpoints["ports"]} == {"valkey": 6379, "redis": 9121}
        pages = [scrape(endpoint["addresses"][0]) for endpoint in endpoints["endpoints"]]
        assert ["db0:keys=100," in page for page in pages] == [True, True]

    eventually(is_scraped_through_the_service)

    lab.signal_container(primary.pod, container=EXPORTER["name"])
    cluster.wait_observed(primary.name)
    assert [member.name for member in primaries(cluster)] == [primary.name]

    # The pod goes on running, so only the server's own container shows that it has ended.
    cluster.kill(primary.name)
    namespace.wait_event("Promote" if mode == "replication" else "Takeover")
    cluster.wait_healthy()
    old = cluster.uids()
    with writing(cluster):
        namespace.kubectl("rollout", "restart", "statefulset/cache")
        cluster.wait_replaced(old)
    cluster.assert_no_key_lost()
