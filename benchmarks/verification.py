"""What a verification adds to the time of the same tests run bare: python -m benchmarks.verification"""

import itertools
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import checkout, installation, pypi_source, seconds
from tests.support.api import Api, modify
from tests.support.installation import Installation

AT_MOST = 1.5
TIMES = 7
# Each project's version, what its tests need, its test command, and the file that the changes edit.
PROJECTS = {
    "click": ("8.5.1", ["pytest"], "python -m pytest -q", "src/click/utils.py"),
    "Django": ("5.2", [], "python tests/runtests.py --parallel 1 basic lookup", "django/utils/text.py"),
}


def measure(server: Installation, name: str) -> None:
    version, needs, command, path = PROJECTS[name]
    with checkout(pypi_source(name, version)) as root:
        python = root / ".venv/bin/python"
        subprocess.run([sys.executable, "-m", "venv", root / ".venv"], check=True)
        (root / ".git/info/exclude").write_text(".venv\n__pycache__\n.pytest_cache\n")
        subprocess.run([python, "-m", "pip", "install", "-q", "-e", root, *needs], check=True)
        # Proof runs tests again, so with it the two sides would not run the same.
        policy = ("--test-command", command, "--proof", "off")
        server.cli("repo", "add", root, "--name", name.lower(), *policy).check_returncode()
        agent, numbers = Api(server.url, server.token("agent", "agent")), itertools.count()

        def verified() -> float:
            change = agent.open(name.lower())
            change.edit(modify(path, f"{Path(root, path).read_text()}\n\nCOUNT = {next(numbers)}\n"))
            taken = seconds(change.verify)
            while (verdict := change.verdict())["status"] in ("queued", "running"):
                continue
            assert verdict["tests"]["ran"] and verdict["status"] != "failed", verdict
            return taken

        def bare() -> float:
            return seconds(lambda: subprocess.run([python, *command.split()[1:]], cwd=root, capture_output=True))

        # The first pair fills the caches of both.
        pairs = [(verified(), bare()) for _ in range(TIMES + 1)][1:]
    ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
    verdict = "holds" if ours - theirs <= AT_MOST else "MISSED"
    print(f"{name}: {ours:.2f} s from submit to verdict, {theirs:.2f} s bare, {ours - theirs:+.2f} s: {verdict}")


if __name__ == "__main__":
    with installation() as running:
        for project in sys.argv[1:] or PROJECTS:
            measure(running, project)
