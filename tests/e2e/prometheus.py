"""A real Prometheus, set up by what the chart renders for the Prometheus Operator and for Grafana."""

import json
import re
import socket
import subprocess
import urllib.request
from contextlib import contextmanager
from urllib.parse import urlencode

import yaml

from harness import eventually, helm
from harness.installation import CHART


class Prometheus:
    def __init__(self, address, dashboard):
        self.address, self.dashboard = address, dashboard

    def get(self, path, **parameters):
        with urllib.request.urlopen(
            f"http://{self.address}/api/v1/{path}?{urlencode(parameters)}", timeout=10
        ) as reply:
            return json.load(reply)["data"]

    def query(self, expression):
        """Pairs of labels and value."""
        return [(each["metric"], float(each["value"][1])) for each in self.get("query", query=expression)["result"]]

    def firing(self, cluster):
        """The cluster's alerts by name."""
        about = {"namespace": cluster.namespace.name, "cluster": cluster.name}
        alerts = [alert for alert in self.get("alerts")["alerts"] if alert["state"] == "firing"]
        return {alert["labels"]["alertname"]: alert for alert in alerts if about.items() <= alert["labels"].items()}

    def panels(self, cluster):
        """The queries of the dashboard by their panels' titles, as Grafana sends them once this cluster is chosen."""
        panels = [panel for panel in self.dashboard["panels"] if panel["type"] != "row"]
        assert all(len(panel["targets"]) == 1 for panel in panels)
        return {panel["title"]: _fill(panel["targets"][0]["expr"], cluster) for panel in panels}

    def choices(self, variable, cluster):
        """What the dashboard offers for a variable."""
        [query] = [each["query"] for each in self.dashboard["templating"]["list"] if each["name"] == variable]
        series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", _fill(query, cluster)).groups()
        return self.get(f"label/{label}/values", **{"match[]": series})


def _fill(query, cluster):
    values = {"namespace": cluster.namespace.name, "cluster": cluster.name, "__rate_interval": "5m"}
    return re.sub(r"\$(\w+)", lambda match: values[match[1]], query)


def _scrape_config(monitor, installation):
    """As the operator writes it, with the labels that it gives each target."""
    [endpoint] = monitor["spec"]["endpoints"]
    labels = {"namespace": installation.namespace, "service": installation.name}
    return {
        "job_name": "shardwarden",
        "scrape_interval": endpoint["interval"],
        "honor_labels": endpoint["honorLabels"],
        "static_configs": [
            {"targets": [f"{pod['status']['podIP']}:8080"], "labels": labels | {"pod": pod["metadata"]["name"]}}
            for pod in installation.pods()
        ],
    }


@contextmanager
def scraping(installation, folder):
    values = {"metrics": {name: {"enabled": True} for name in ("serviceMonitor", "prometheusRule", "dashboard")}}
    text = helm("template", CHART, "--show-only=templates/monitoring.yaml", "-f", "-", stdin=json.dumps(values))
    objects = {document["kind"]: document for document in yaml.safe_load_all(text)}
    config = {"rule_files": ["rules.yaml"], "scrape_configs": [_scrape_config(objects["ServiceMonitor"], installation)]}
    (folder / "rules.yaml").write_text(yaml.safe_dump(objects["PrometheusRule"]["spec"]))
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    with subprocess.Popen(["prometheus", *flags, "--log.level=warn"], cwd=folder) as process:
        try:
            prometheus = Prometheus(address, json.loads(objects["ConfigMap"]["data"]["shardwarden.json"]))
            eventually(lambda: prometheus.query("up")[0])
            yield prometheus
        finally:
            process.kill()
