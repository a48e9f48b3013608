"""The fixtures and hooks. A conftest.py imports all of them."""

import os
import re
from pathlib import Path

import pytest

from . import dump, lab
from .installation import Installation
from .kube import api
from .namespace import Namespace
from .runbook import Section

FAILURES = lab.ROOT / "build/failures"


@pytest.fixture(scope="session", autouse=True)
def _in_lab():
    if "SHARDWARDEN_LAB_STATE" not in os.environ:
        pytest.exit("these tests run in a lab: use scripts/test, or see docs/development.md", returncode=2)


@pytest.fixture(autouse=True)
def _disrupt_alone(request):
    if request.node.get_closest_marker("disruptive"):
        assert "PYTEST_XDIST_WORKER" not in os.environ, "a disruptive test cannot share its lab: run it without -n"
        Installation().wait_reachable()


@pytest.fixture
def new_namespace(request):
    """Makes namespaces that end with the test. SHARDWARDEN_KEEP=1 leaves them for a look."""
    made = request.node.namespaces = []
    hint = re.sub("[^a-z0-9]+", "-", request.node.name.lower().removeprefix("test_"))[:24].strip("-")

    def make(labels=None):
        made.append(Namespace(hint, labels))
        return made[-1]

    volumes = api.list("persistentvolumes", resourceVersion=0)
    if sum(volume["status"]["phase"] == "Available" for volume in volumes) < 80:
        lab.command("add-volumes")
    yield make
    if not os.environ.get("SHARDWARDEN_KEEP"):
        for namespace in made:
            namespace.remove()


@pytest.fixture
def namespace(new_namespace):
    return new_namespace()


@pytest.fixture
def shardwarden():
    """The installation that all tests share. Only a disruptive test may disturb it."""
    installation = Installation()
    installation.wait_ready()
    return installation


@pytest.fixture
def new_installation(new_namespace):
    """Makes installations of the test's own, which it may disturb. Each one's `name` is its controller id.

    One watches the given namespaces only, and gets the clusters there that name it in `shardwarden.io/controller`.
    """
    made = []

    def make(*watched, **values):
        home = new_namespace({"pod-security.kubernetes.io/enforce": "restricted"})
        made.append(Installation("sw-" + home.name[-8:], home.name))
        made[-1].install(**{"controllerId": made[-1].name, "watchNamespaces": [n.name for n in watched], **values})
        return made[-1]

    yield make
    for installation in made:
        installation.helm("uninstall", installation.name, "--ignore-not-found")


@pytest.fixture(scope="session")
def binary():
    """The program, built for this machine."""
    path = Path(os.environ.get("SHARDWARDEN_BINARY", lab.ROOT / "build/shardwarden"))
    assert path.exists(), f"{path} is not built"
    return path


@pytest.fixture
def runbook(binary, tmp_path_factory):
    """Opens a section of docs/runbook.md in a namespace: runbook("Move a primary", namespace, {"cache-3": pod})."""
    opened = []

    def open_section(title, namespace, names=()):
        opened.append(Section(title, namespace, names, binary, tmp_path_factory.mktemp("runbook")))
        return opened[-1]

    yield open_section
    for section in opened:
        section.close()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.failed and report.when != "teardown":
        for namespace in getattr(item, "namespaces", []):
            report.sections.append((f"namespace {namespace.name}", dump.describe(namespace)))
        # pytest shows a failure only at the end of the run.
        FAILURES.mkdir(parents=True, exist_ok=True)
        (FAILURES / item.name).write_text("\n".join([report.longreprtext, *(text for _, text in report.sections)]))


__all__ = [
    "_in_lab",
    "_disrupt_alone",
    "binary",
    "namespace",
    "new_installation",
    "new_namespace",
    "pytest_runtest_makereport",
    "runbook",
    "shardwarden",
]
