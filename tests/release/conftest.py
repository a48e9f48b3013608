"""What tests/release/build has made. These tests need root, for chroot and dpkg."""

import gzip
import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import run  # noqa: E402


@pytest.fixture(scope="session")
def built():
    if "SHARDWARDEN_BUILT" not in os.environ:
        pytest.exit("use scripts/test release, or see docs/releasing.md", returncode=2)
    return Path(os.environ["SHARDWARDEN_BUILT"])


@pytest.fixture(scope="session")
def released(built):
    """Gives the one file of the release that matches a pattern."""

    def find(pattern):
        [path] = (built / "release").glob(pattern)
        return path

    return find


@pytest.fixture(scope="session")
def image(released, tmp_path_factory):
    path = tmp_path_factory.mktemp("image") / "image.tar"
    path.write_bytes(gzip.decompress(released("*-image-*.tar.gz").read_bytes()))
    return path


@pytest.fixture
def empty_root(released, tmp_path):
    """It holds the archive, under /opt, and nothing else: no libc, no shell, no /proc and no /dev."""
    (tmp_path / "root/opt").mkdir(parents=True)
    run("tar", "-xf", released("*-linux-*.tar.gz"), "-C", tmp_path / "root/opt", "--strip-components=1")
    return tmp_path / "root"
