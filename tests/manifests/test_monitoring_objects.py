"""The alerts and the dashboard, and the runbook that they lead to. tests/e2e/test_monitoring.py runs them."""

import json
import re

import pytest
import yaml
from test_charts import CHARTS, of_kind, render

from harness import ROOT, CommandError, run
from harness.runbook import PAGE

FILES = CHARTS / "shardwarden/files"
GROUPS = yaml.safe_load((FILES / "alerts.yaml").read_text())["groups"]
ALERTS = {rule["alert"]: rule for group in GROUPS for rule in group["rules"]}


def test_alerts_fire_when_they_should():
    cases = ROOT / "tests/manifests/alerts_test.yaml"
    assert "SUCCESS" in run("promtool", "test", "rules", cases)
    assert [name for name in ALERTS if name not in cases.read_text()] == []


def test_each_alert_names_its_section_of_the_runbook():
    sections = re.findall(r"^### (\w+)$", PAGE.read_text().partition("\n## Alerts\n")[2], re.MULTILINE)
    assert sorted(sections) == sorted(ALERTS)
    for name, alert in ALERTS.items():
        assert alert["annotations"]["runbook_url"] == f"docs/runbook.md#{name.lower()}"


def test_the_links_can_lead_to_a_copy_of_the_runbook():
    objects = render(metrics={"prometheusRule": {"enabled": True, "runbookUrl": "https://wiki.example.com/valkey"}})
    [rules] = of_kind(objects, "PrometheusRule")
    links = {rule["annotations"]["runbook_url"] for group in rules["spec"]["groups"] for rule in group["rules"]}
    assert links == {f"https://wiki.example.com/valkey#{name.lower()}" for name in ALERTS}
    with pytest.raises(CommandError, match="runbookUrl"):
        render(metrics={"prometheusRule": {"runbookUrl": "wiki page #3"}})


def test_down_fires_within_a_minute_at_the_worst():
    """Also with the scrape interval of 30s that an upgrade with --reuse-values keeps."""
    [monitor] = of_kind(render(metrics={"serviceMonitor": {"enabled": True}}), "ServiceMonitor")
    [group] = [group for group in GROUPS if ALERTS["ValkeyClusterDown"] in group["rules"]]
    durations = monitor["spec"]["endpoints"][0]["interval"], group["interval"], ALERTS["ValkeyClusterDown"]["for"]
    scrape, evaluation, pending = (int(duration.removesuffix("s")) for duration in durations)
    assert scrape + evaluation + pending <= 35 and 30 + evaluation + pending < 60


def test_alerts_and_dashboard_ask_only_for_metrics_that_exist():
    """The unit tests hold the manual's table to the program."""
    known = set(re.findall(r"^\| `(shardwarden_\w+)`", (ROOT / "docs/observability.md").read_text(), re.MULTILINE))
    for file in ("alerts.yaml", "dashboard.json"):
        asked = {name.removesuffix("_bucket") for name in re.findall(r"shardwarden_\w+", (FILES / file).read_text())}
        assert asked and asked <= known


@pytest.mark.parametrize("dashboard", [{}, None], ids=["by default", "absent as under --reuse-values"])
def test_there_is_no_dashboard(dashboard):
    assert of_kind(render(metrics={"dashboard": dashboard}), "ConfigMap") == []


def test_the_dashboard_is_labelled_for_the_sidecar():
    [plain] = of_kind(render(metrics={"dashboard": {"enabled": True}}), "ConfigMap")
    assert (plain["metadata"]["namespace"], plain["metadata"]["labels"]["grafana_dashboard"]) == ("home", "1")
    assert json.loads(plain["data"]["shardwarden.json"]) == json.loads((FILES / "dashboard.json").read_text())

    wanted = {"namespace": "grafana", "labels": {"grafana_dashboard": "ops"}, "annotations": {"folder": "Valkey"}}
    [placed] = of_kind(render(metrics={"dashboard": {"enabled": True, **wanted}}), "ConfigMap")
    assert (placed["metadata"]["namespace"], placed["metadata"]["annotations"]) == ("grafana", {"folder": "Valkey"})
    assert placed["metadata"]["labels"]["grafana_dashboard"] == "ops"
