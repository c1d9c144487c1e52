"""All checks on a five-file change to Django, against `git status`: python -m benchmarks.checks_speed"""

import itertools
import statistics
from pathlib import Path

from benchmarks.harness import checkout, git_status_seconds, installation, pypi_source, report_ratio, seconds
from tests.support.api import Api, modify

AT_MOST = 10
TIMES = 9
# Each file, a text in it, and what that becomes. {n} makes every change one that the server has not seen.
EDITS = [
    ("django/utils/text.py", "def slugify(value, allow_unicode=False", "def slugify(value, allow_unicode=False, n={n}"),
    (
        "django/db/models/query.py",
        "        return self.query.get_count(",
        "        _ = {n}\n        return self.query.get_count(",
    ),
    (
        "django/forms/fields.py",
        "        value = self.to_python(value)\n",
        "        value = self.to_python(value or {n})\n",
    ),
    ("django/http/request.py", '        return self.scheme == "https"', '        return self.scheme == "https{n}"'),
    (
        "tests/utils_tests/test_text.py",
        "    def test_slugify(self):\n",
        "    def test_slugify(self):\n        self.assertTrue({n})\n",
    ),
]


def main() -> None:
    with installation() as server, checkout(pypi_source("Django", "5.2")) as root:
        server.cli("repo", "add", root, "--name", "django", "--test-command", "true").check_returncode()
        agent, numbers = Api(server.url, server.token("agent", "agent")), itertools.count(1)

        def checked() -> float:
            change, n = agent.open("django"), next(numbers)
            texts = {path: Path(root, path).read_text().replace(old, new.format(n=n), 1) for path, old, new in EDITS}
            change.edit(*(modify(path, text) for path, text in texts.items()))
            assert len(change.get()["files"]) == len(EDITS)
            answers = []
            taken = seconds(lambda: answers.append(agent.http.get(f"{change.path}/checks")))
            assert answers[0].json()["status"] == "passed", answers[0].text
            return taken

        first, *later = (checked() for _ in range(TIMES + 1))
        print(f"The first, which loads the index: {first:.2f} s")
        report_ratio("Checks on five files", statistics.median(later), "git status", git_status_seconds(root), AT_MOST)


if __name__ == "__main__":
    main()
