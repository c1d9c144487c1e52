"""One edit over HTTP in Django 5.2, against `git commit -a`, in a new change and after 10,000 transactions."""

import statistics
from collections import Counter
from pathlib import Path

from benchmarks.harness import checkout, installation, pypi_source, report_ratio, seconds
from patchdiff.client.connection import Connection
from tests.support.api import match
from tests.support.checkouts import git

# A file, and the line below which each edit adds one.
EDITS = {
    "text.py (479 lines), at module level": ("django/utils/text.py", "import re\n"),
    "query.py (2,735 lines), in a method": ("django/db/models/query.py", "        self._prefetch_done = False\n"),
    "query.py, at module level": ("django/db/models/query.py", "import copy\n"),
}
SAMPLES = 40
HISTORY = 10_000
HISTORY_FILES = 1000


class Editor:
    def __init__(self, agent: Connection) -> None:
        self.agent = agent
        self.change = f"/changes/{agent.post('/repos/django/changes', title='Edits')['id']}"
        self.versions: Counter[str] = Counter()

    def edit(self, path: str, line: str, added: str = "") -> list[str]:
        """Add a line below `line`, and return the codes of the warnings."""
        version = self.versions[path]
        added = added or f"edit_{version} = {self.change!r}\n"
        indent = line.removesuffix(line.lstrip())
        operation = match(path, line, line + indent + added, version, occurrence_index=1)
        body = {"intent": "Edit", "operations": [operation], "client_request_id": f"{path}/{version}"}
        answer = self.agent.post(f"{self.change}/transactions", **body)
        self.versions[path] += 1
        return [warning["code"] for warning in answer["warnings"]]


def commit_seconds(root: Path, path: str) -> float:
    with (root / path).open("a") as file:
        file.write("EDIT = 1\n")
    return seconds(lambda: git(root, "commit", "-qam", "Edit"))


def medians(root: Path, path: str, line: str, *editors: Editor) -> list[float]:
    """Of git and of each editor. They take turns, so that a busy moment costs them all alike."""
    rows = []
    for number in range(SAMPLES):
        commit = commit_seconds(root, path)
        # Whoever follows git finds the caches cold, so that is not always the same one.
        times = {one: seconds(lambda e=one: e.edit(path, line)) for one in editors[:: -1 if number % 2 else 1]}
        rows.append([commit, *(times[editor] for editor in editors)])
    return [statistics.median(column) for column in zip(*rows, strict=True)]


def main() -> None:
    source = pypi_source("Django", "5.2")
    # git commits in a checkout of its own, so that the server has no reason to index while it is timed.
    with checkout(source) as root, checkout(source) as peer, installation() as server:
        assert server.cli("repo", "add", root, "--name=django", "--test-command=true").returncode == 0
        agent = Connection(server.url, server.token("agent", "agent"))
        for name, (path, line) in EDITS.items():
            assert "syntax_error" in Editor(agent).edit(path, line, "def (\n")
            commit, edit = medians(peer, path, line, Editor(agent))
            report_ratio(name, edit, "git commit -a", commit, 0.75)
        old = Editor(agent)
        small = sorted(str(file.relative_to(root)) for file in root.glob("django/**/*.po") if file.stat().st_size)
        for number in range(HISTORY):
            old.edit(small[number % HISTORY_FILES], 'msgid ""\n', f"# {number}\n")
        for name, (path, line) in EDITS.items():
            commit, late, new = medians(peer, path, line, old, Editor(agent))
            report_ratio(f"{name}, after {HISTORY:,} transactions", late, "git commit -a", commit, 0.75)
            report_ratio("The same", late, "the edit in a new change", new, 1.1)
        took = seconds(lambda: print(server.cli("audit", "verify").stdout.strip()))
        print(f"audit verify: {took:.1f} s")


if __name__ == "__main__":
    main()
