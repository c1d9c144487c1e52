"""What a verification adds to the time of the same tests run bare: python -m benchmarks.verification [NAME ...]"""

import itertools
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import checkout, installation, pypi_source, seconds
from benchmarks.selection import await_coverage
from benchmarks.selection_faults import environment_with
from tests.support.api import Api, modify
from tests.support.installation import Installation

AT_MOST = 1.5
TIMES, TIMES_WITH_PROOF = 5, 3


class Project(NamedTuple):
    version: str
    needs: list[str]
    command: str
    # The folder that an editable install puts on the import path.
    sources: str
    edited: str


PROJECTS = {
    "click": Project("8.5.1", ["pytest<9"], "python -m pytest -q", "src", "src/click/utils.py"),
    "Django": Project(
        "5.2",
        ["asgiref", "sqlparse"],
        "python tests/runtests.py --parallel 1 basic lookup",
        ".",
        "django/utils/text.py",
    ),
}


def measure(server: Installation, agent: Api, name: str) -> None:
    project, repository = PROJECTS[name], name.lower()
    python = environment_with(f"verification-{name}", project.needs)
    variables = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    with checkout(pypi_source(name, project.version)) as root:
        (root / ".git/info/exclude").write_text("__pycache__\n.pytest_cache\n")
        [packages] = python.parents[1].glob("lib/*/site-packages")
        (packages / "editable.pth").write_text(f"{(root / project.sources).resolve()}\n")
        # click's tests ask for its installed version.
        (metadata := packages / f"{name}-{project.version}.dist-info").mkdir(exist_ok=True)
        (metadata / "METADATA").write_bytes((root / "PKG-INFO").read_bytes())
        # Proof runs tests again, so the two sides run the same only without it.
        policy = ("--python", python, "--test-command", project.command, "--proof", "off")
        server.cli("repo", "add", root, "--name", repository, *policy).check_returncode()
        await_coverage(server, repository)
        numbers = itertools.count()

        def verified() -> float:
            change = agent.open(repository)
            text = f"{Path(root, project.edited).read_text()}\n\nCOUNT = {next(numbers)}\n"
            change.edit(modify(project.edited, text))
            # Past the client's check against the schema, which is no part of what is timed.
            started = time.perf_counter()
            agent.http.post(f"{change.path}/submit", json={}).raise_for_status()
            verdict = {"status": "queued"}
            while verdict["status"] in ("queued", "running"):
                verdict = agent.http.get(f"{change.path}/verification", params={"wait": 60}).json()
            taken = time.perf_counter() - started
            assert verdict["status"] == "passed", verdict
            layers = ", ".join(f"{layer['name']} {layer['seconds']}" for layer in verdict["layers"])
            print(f"  {verdict['tests']['ran']} tests in {taken:.2f} s: {layers}", flush=True)
            return taken

        def bare() -> float:
            command = [python, *project.command.split()[1:]]
            return seconds(lambda: subprocess.run(command, cwd=root, env=variables, capture_output=True, check=True))

        # The first pair fills the caches of both.
        pairs = [(verified(), bare()) for _ in range(TIMES + 1)][1:]
        ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
        verdict = "holds" if ours - theirs <= AT_MOST else "MISSED"
        print(f"{name}: {ours:.2f} s from submit to verdict, {theirs:.2f} s bare, {ours - theirs:+.2f} s: {verdict}")
        server.cli("repo", "set", repository, "--proof", "on").check_returncode()
        ours, theirs = map(
            statistics.median, zip(*[(verified(), bare()) for _ in range(TIMES_WITH_PROOF)], strict=True)
        )
        print(f"{name}, with proof: {ours:.2f} s, {theirs:.2f} s bare, {ours - theirs:+.2f} s")


if __name__ == "__main__":
    with installation() as running:
        client = Api(running.url, running.token("agent", "agent"))
        for asked in sys.argv[1:] or PROJECTS:
            measure(running, client, asked)
