"""Runs the commands of docs/runbook.md as they are written, so that the page cannot drift from the product."""

import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from .kube import CommandError, kubectl
from .lab import ROOT
from .wait import TIMEOUT

PAGE = ROOT / "docs/runbook.md"


def sections():
    """The `sh` blocks under each `##` heading."""
    parts = re.split(r"^## (.+)\n", PAGE.read_text(), flags=re.MULTILINE)
    block = re.compile(r"^ *```sh\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
    return {title: block.findall(text) for title, text in zip(parts[1::2], parts[2::2], strict=True)}


class Section:
    """A terminal in which someone follows one section: variables last from block to block.

    `names` maps the page's example names to the test's, such as {"node1": "node3"}, and may change between blocks.
    `folder` is the working directory, which has `manifests` as the repository's root does.
    """

    def __init__(self, title, namespace, names, binary, folder):
        self.title, self.blocks, self.names, self.folder = title, sections()[title], dict(names), folder
        assert self.blocks, f"the section {title} has no commands"
        self._next, self._shells = 0, []
        (folder / "manifests").symlink_to(ROOT / "manifests")
        (folder / ".bin").mkdir()
        for name in ("shardwarden", "kubectl-shardwarden"):
            (folder / ".bin" / name).symlink_to(binary.resolve())
        (folder / ".variables").touch()
        kubeconfig = folder / ".kubeconfig"
        kubeconfig.write_text(kubectl("config", "view", "--raw", "--flatten"))
        kubectl("--kubeconfig", kubeconfig, "config", "set-context", "--current", "--namespace", namespace.name)
        self._environment = os.environ | {"KUBECONFIG": str(kubeconfig), "PATH": f"{folder}/.bin:{os.environ['PATH']}"}

    def run(self, words=None, stdin="", timeout=3 * TIMEOUT):
        """Runs the next block, or the only one that has these words. Returns its output and its errors, as one text.

        The first command that fails ends the block, and raises CommandError.
        """
        return self.start(words, stdin, timeout).result()

    def run_rest(self):
        """Runs every block that is still to come."""
        return "".join(self.run() for _ in self.blocks[self._next :])

    def start(self, words=None, stdin="", timeout=3 * TIMEOUT):
        """As `run`, but returns a Future at once, so that the test can act meanwhile."""
        commands = self._substitute(self._take(words))
        script = f"source .variables; trap 'export -p >{self.folder}/.variables' EXIT; set -a\n{commands}"
        shell = subprocess.Popen(
            ["bash", "-e", "-o", "pipefail", "-c", script],
            cwd=self.folder,
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        self._shells.append(shell)
        pool = ThreadPoolExecutor(max_workers=1)
        future = pool.submit(_finish, shell, commands, stdin, timeout)
        pool.shutdown(wait=False)
        return future

    def close(self):
        for shell in self._shells:
            if shell.poll() is None:
                _kill(shell)

    def _take(self, words):
        if words is not None:
            found = [index for index, block in enumerate(self.blocks) if words in block]
            assert len(found) == 1, f"{len(found)} blocks of {self.title} have {words!r}"
            self._next = found[0]
        assert self._next < len(self.blocks), f"{self.title} has no more blocks"
        self._next += 1
        return self.blocks[self._next - 1]

    def _substitute(self, commands):
        """Whole words only, and all at once, so that two names can swap."""
        if not self.names:
            return commands
        any_name = "|".join(map(re.escape, sorted(self.names, key=len, reverse=True)))
        return re.sub(rf"(?<!\w)({any_name})(?!\w)", lambda match: str(self.names[match[0]]), commands)


def _kill(shell):
    with suppress(ProcessLookupError):  # it has ended meanwhile
        os.killpg(shell.pid, signal.SIGKILL)


def _finish(shell, commands, stdin, timeout):
    try:
        output = shell.communicate(stdin, timeout)[0]
    except subprocess.TimeoutExpired:
        _kill(shell)
        raise CommandError(f"{commands}did not end in {timeout} s\n{shell.communicate()[0]}") from None
    if shell.returncode:
        raise CommandError(f"{commands}exit {shell.returncode}\n{output}")
    print(commands, output, sep="")
    return output
