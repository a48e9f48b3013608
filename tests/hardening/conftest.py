import pytest
import yaml

pytest.register_assert_rewrite("local_server")

from harness import ROOT  # noqa: E402
from local_server import BINARY, KeyPair, Server, process_status  # noqa: E402


@pytest.fixture(scope="session")
def ca(tmp_path_factory):
    return KeyPair(tmp_path_factory.mktemp("ca"), "ca")


@pytest.fixture
def pair(tmp_path, ca):
    return KeyPair(tmp_path, "tls", ca)


@pytest.fixture
def new_server(tmp_path, ca, pair):
    return lambda *flags, **options: Server(tmp_path, "--standalone", *pair.flags(), *flags, ca=ca, **options)


@pytest.fixture
def server(new_server):
    """Whatever a test does to it, it must still answer, and must have stayed under the chart's memory limit."""
    values = yaml.safe_load((ROOT / "manifests/helm/shardwarden/values.yaml").read_text())
    limit_mib = int(values["resources"]["limits"]["memory"].removesuffix("Mi"))
    # The hard cap protects the machine. It counts address space, of which each thread's stack is mostly unused.
    with new_server(program=["prlimit", f"--data={3 * limit_mib << 20}", BINARY]) as server:
        yield server
        server.assert_sound()
        peak_mib = process_status(server.process.pid, "VmHWM") / 1024
        print(f"peak resident memory: {peak_mib:.0f} MiB")
        assert peak_mib < limit_mib
