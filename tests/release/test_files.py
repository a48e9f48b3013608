"""The files of a release, each read by the tool that it is for."""

import hashlib
import json
import os
import pty
import re
import select
import shutil
import subprocess
import tarfile

import pytest
import yaml

from harness import helm, run
from harness.wait import TIMEOUT

IMAGE = "release.test/shardwarden"


@pytest.fixture(scope="session")
def version(built):
    [number] = re.findall(r"project\(shardwarden VERSION (\S+)", (built / "git/source/CMakeLists.txt").read_text())
    return number


@pytest.fixture(scope="session")
def arch():
    return run("dpkg", "--print-architecture").strip()


def test_every_file_has_the_version_and_a_checksum(built, version, arch):
    verified = run("env", "-C", built / "release", "sha256sum", "--check", "--strict", "SHA256SUMS")
    names = {line.removesuffix(": OK") for line in verified.splitlines()}
    assert names | {"SHA256SUMS"} == {path.name for path in (built / "release").iterdir()}
    assert names == {
        f"shardwarden-{version}-image-{arch}.tar.gz",
        f"shardwarden-{version}-linux-{arch}.tar.gz",
        f"shardwarden_{version}_{arch}.deb",
        f"shardwarden-{version}.tgz",
        f"valkey-cluster-{version}.tgz",
        "install.yaml",
        "krew.yaml",
    }


def test_the_chart_and_the_plain_manifest_name_the_image_of_the_archive(released, image, version):
    [manifest] = json.loads(run("tar", "-xOf", image, "manifest.json"))
    assert manifest["RepoTags"] == [f"{IMAGE}:{version}"]
    for text in (helm("template", released("shardwarden-*.tgz")), released("install.yaml").read_text()):
        assert re.findall(r'image(?:: "|=)([^"\s]+)', text) == [f"{IMAGE}:{version}"] * 2


def test_a_scanner_finds_the_package_of_every_library_in_the_image(image):
    offline = ["env", "SYFT_CHECK_FOR_APP_UPDATE=false"]
    report = json.loads(run(*offline, "syft", "scan", f"docker-archive:{image}", "--quiet", "-o", "syft-json"))
    packages = {each["name"]: each for each in report["artifacts"] if each["type"] == "deb"}
    assert report["distro"]["id"] == "debian"
    assert packages.keys() >= {"libc6", "libssl3", "libcurl4", "libgnutls30", "libmicrohttpd12", "libjson-c5"}
    assert all(each["purl"].startswith("pkg:deb/debian/") and each["version"] for each in packages.values())
    with tarfile.open(image) as archive:
        [layer] = json.load(archive.extractfile("manifest.json"))[0]["Layers"]
        with tarfile.open(fileobj=archive.extractfile(layer)) as root:
            libraries = [os.path.basename(name) for name in root.getnames() if ".so." in name]
    # Debian names a library's package after its soname, but for these.
    others = {"ld": "libc6", "libresolv": "libc6", "libm": "libc6", "libz": "zlib1g", "liblber": "libldap"}
    others |= {"libcrypto": "libssl", "libbrotlidec": "libbrotli", "libbrotlicommon": "libbrotli"}
    for library in libraries:
        stem = re.match(r"[a-z0-9]+", library)[0]
        stem = others.get(stem, "libcom-err" if stem == "libcom" else stem)
        assert any(name.startswith(stem) for name in packages), library


def test_the_command_line_runs_in_an_empty_root(empty_root, released, version):
    assert run("chroot", empty_root, "/opt/bin/shardwarden", "--version") == f"shardwarden {version}\n"
    manifests = helm("template", "cache", released("valkey-cluster-*.tgz"))
    check = ["chroot", empty_root, "/opt/bin/shardwarden", "check", "-"]
    assert "cache" in run(*check, stdin=manifests)
    refused = run(*check, stdin=manifests.replace("replicas-per-shard", "replicas-per-shart"), check=False)
    assert (refused.returncode, "replicas-per-shart" in refused.stdout) == (1, True)
    assert run("chroot", empty_root, "/opt/bin/kubectl-shardwarden", "--help").startswith("Usage: kubectl shardwarden")


def test_the_launcher_alone_says_what_it_lacks(empty_root):
    shutil.rmtree(empty_root / "opt/lib")
    result = run("chroot", empty_root, "/opt/bin/shardwarden", check=False)
    assert (result.returncode, "Keep bin and lib of its archive side by side" in result.stderr) == (127, True)


def test_the_steps_of_the_krew_manifest_give_a_plugin(released, version, arch, tmp_path):
    """krew itself is in no package, so this follows the manifest as krew does."""
    spec = yaml.safe_load(released("krew.yaml").read_text())["spec"]
    [platform], archive = spec["platforms"], released("*-linux-*.tar.gz")
    assert (spec["version"], spec["homepage"]) == (f"v{version}", "https://example.com/shardwarden")
    assert platform["selector"] == {"matchLabels": {"os": "linux", "arch": arch}}
    assert platform["uri"] == f"https://example.com/download/{archive.name}"
    assert platform["sha256"] == hashlib.sha256(archive.read_bytes()).hexdigest()
    with tarfile.open(archive) as contents:
        assert [each.name for each in contents if not (each.isfile() or each.isdir()) or ".." in each.name] == []
    download, store, links = (tmp_path / name for name in ("download", "store", "bin"))
    for folder in (download, store, links):
        folder.mkdir()
    run("tar", "-xf", archive, "-C", download)
    for move in platform["files"]:
        for path in list(download.glob(move["from"])):
            path.rename(store / move["to"] / path.name)
    (links / "kubectl-shardwarden").symlink_to(store / platform["bin"])
    usage = run("env", f"PATH={links}:{os.environ['PATH']}", "kubectl", "shardwarden", "status", "--help")
    assert usage.startswith("Usage: kubectl shardwarden status")


def test_the_deb_installs_into_an_empty_root_and_leaves_nothing_behind(released, version, tmp_path):
    (tmp_path / "var/lib/dpkg").mkdir(parents=True)
    (tmp_path / "var/lib/dpkg/status").touch()
    dpkg = ["dpkg", f"--root={tmp_path}", f"--log={tmp_path}/log"]
    installed = run(*dpkg, "--install", released("*.deb"), check=False)
    assert (installed.returncode, installed.stderr) == (0, "")
    assert run(*dpkg, "--verify") == ""
    fields = yaml.safe_load(run("dpkg-deb", "--field", released("*.deb"), "Version", "Maintainer"))
    assert fields == {"Version": version, "Maintainer": "Release Test <release@example.com>"}
    assert run("chroot", tmp_path, "/usr/bin/shardwarden", "--version") == f"shardwarden {version}\n"
    assert (tmp_path / "usr/share/zsh/vendor-completions/_shardwarden").exists()
    run(*dpkg, "--remove", "shardwarden")
    assert not (tmp_path / "usr").exists()


@pytest.fixture(params=["archive", "git"])
def prefix(request, built):
    return request.getfixturevalue("empty_root") / "opt" if request.param == "archive" else built / "git/prefix"


def test_man_shows_the_manual_without_a_warning(prefix, version):
    shown = run("env", "MANWIDTH=120", "man", "--warnings=w", "-M", prefix / "share/man", "shardwarden", check=False)
    assert (shown.returncode, shown.stderr) == (0, "")
    for part in (f"shardwarden {version}", "promote [FLAG]... POD", "-o, --output text|json", "~/.kube/config"):
        assert part in shown.stdout


def test_kubectl_completes_the_plugin(prefix):
    path = f"PATH={prefix}/bin:{os.environ['PATH']}"
    answer = run("env", path, "kubectl", "__complete", "shardwarden", "status", "--output", "")
    assert answer.split() == ["text", "json", ":4"]


# What is typed before a Tab, and the line after it.
LINES = {
    "shardwarden prom": "shardwarden promote",
    "shardwarden -n shop status --prot": "shardwarden -n shop status --protected",
    "shardwarden status -o j": "shardwarden status -o json",
    "shardwarden status --output=j": "shardwarden status --output=json",
    "shardwarden check man": "shardwarden check manifest.yaml",
    "shardwarden status --kubeconfig=man": "shardwarden status --kubeconfig=manifest.yaml",
    "shardwarden promote man": "shardwarden promote man",
}


def read_until(terminal, pattern):
    text = ""
    while not (found := re.search(pattern, text)):
        assert select.select([terminal], [], [], TIMEOUT)[0], f"no {pattern} in {text!r}"
        text += os.read(terminal, 4096).decode()
    return found


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        ("bash --norc", "source {}/share/bash-completion/completions/shardwarden"),
        ("zsh -f", "fpath+=({}/share/zsh/site-functions); autoload compinit; compinit -uD; bindkey -e"),
        ("zsh -f", "autoload compinit; compinit -uD; bindkey -e; source <(shardwarden completion zsh)"),
    ],
    ids=["bash", "zsh", "zsh by source"],
)
def test_tab_completes(prefix, tmp_path, shell, setup):
    (tmp_path / "manifest.yaml").touch()
    ours, theirs = pty.openpty()
    environment = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "HOME": str(tmp_path), "TERM": "xterm"}
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    command = ["setsid", "--ctty", *shell.split()]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, **streams) as process:
        try:
            os.write(ours, f"{setup.format(prefix)}; PS1=$((6*7))'> '\n".encode())
            read_until(ours, "42> ")
            for typed, completed in LINES.items():
                # Ctrl-A goes to the start of the line, to have it printed.
                os.write(ours, f"{typed}\t\x01echo $((6*7)): \n".encode())
                assert read_until(ours, r"(?s)42: ([^\r]*)\r.*42> ")[1] == completed
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def test_fish_completes(prefix, tmp_path):
    (tmp_path / "manifest.yaml").touch()
    fish = ["env", "-C", tmp_path, f"HOME={tmp_path}", f"PATH={prefix}/bin:{os.environ['PATH']}", "fish", "-c"]
    for typed, completed in LINES.items():
        offers = run(*fish, f"source {prefix}/share/fish/vendor_completions.d/shardwarden.fish; complete -C '{typed}'")
        expected = [] if typed == completed else [completed.split()[-1]]
        assert [line.partition("\t")[0] for line in offers.splitlines()] == expected
