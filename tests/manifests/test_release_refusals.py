"""What scripts/release refuses before it builds. `scripts/test release` tests what it makes."""

import shutil

import pytest

from harness import ROOT, run


def commit(checkout):
    git = [
        "git",
        "-C",
        checkout,
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "commit.gpgsign=no",
    ]
    run(*git, "add", ".")
    run(*git, "commit", "--quiet", "--message", "test")


@pytest.fixture
def checkout(tmp_path):
    for folder in ("scripts", "manifests"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for file in ("CMakeLists.txt", ".gitignore"):
        shutil.copy(ROOT / file, tmp_path)
    run("git", "init", "--quiet", tmp_path)
    commit(tmp_path)
    return tmp_path


def refusal(checkout, *arguments, status=1):
    result = run(checkout / "scripts/release", *arguments, check=False)
    assert result.returncode == status, result
    return result.stderr


def test_a_file_that_is_not_committed(checkout):
    (checkout / "stray.c").touch()
    assert "not clean; commit or remove these:\n?? stray.c" in refusal(checkout)


def test_a_tag_of_another_version(checkout):
    assert "the tag is v99.0.0, but CMakeLists.txt has version" in refusal(checkout, "--tag", "v99.0.0")


def test_a_version_that_was_raised_in_one_place_only(checkout):
    (checkout / "CMakeLists.txt").write_text("project(shardwarden VERSION 99.0.0 LANGUAGES C)\n")
    commit(checkout)
    assert "Chart.yaml lacks 'version: 99.0.0'" in refusal(checkout)
    for chart in checkout.glob("manifests/helm/*/Chart.yaml"):
        chart.write_text("version: 99.0.0\n")
    commit(checkout)
    assert "run scripts/render-install" in refusal(checkout)


def test_a_chart_that_would_install_another_image(checkout):
    chart = checkout / "manifests/helm/shardwarden/Chart.yaml"
    chart.write_text(chart.read_text().replace('appVersion: "', 'appVersion: "9'))
    commit(checkout)
    assert "lacks 'appVersion: " in refusal(checkout)


def test_an_output_that_holds_files(checkout):
    assert "is not empty" in refusal(checkout, "--output", checkout / "scripts")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--url", "example.com"], "takes an http or https URL"),
        (["--image", "example.com:5000/shardwarden:1"], "without a tag"),
        (["--maintainer", "a\nDepends: b"], "on one line"),
        (["--output"], "needs a value"),
        (["1.0.0"], "unknown option"),
    ],
)
def test_bad_arguments(checkout, arguments, cause):
    assert cause in refusal(checkout, *arguments, status=2).splitlines()[0]
