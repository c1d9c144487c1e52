"""The index's speed on Django 5.2, against bare parsing and `git status`.

Name the parts to run: `add`, `queries`, `change` or `idle`. Without any, all run.
"""

import contextlib
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import psutil
from tree_sitter import Parser, Query, QueryCursor

from benchmarks.harness import (
    checkout,
    git_status_seconds,
    installation,
    median_seconds,
    pypi_source,
    report_ratio,
    seconds,
)
from patchdiff.syntax.grammars import grammar
from tests.support.api import Api
from tests.support.checkouts import make_checkout
from tests.support.installation import eventually

FLOOR_QUERY = """
(function_definition name: (identifier) @definition)
(class_definition name: (identifier) @definition)
(call function: [(identifier) @call (attribute attribute: (identifier) @call)])
"""
ORDINARY = [
    "django.utils.text.slugify",
    "django.utils.html.escape",
    "django.core.paginator.Paginator",
    "django.shortcuts.get_object_or_404",
    "django.utils.crypto.get_random_string",
    "django.core.mail.send_mail",
    "django.utils.dateparse.parse_date",
]
REGISTER = """
import sys
from pathlib import Path
from patchdiff.ledger.repositories import register
for root in Path(sys.stdin.read()).iterdir():
    register(root, root.name, {}, "benchmark")
"""
IDLE_REPOSITORIES = 100
IDLE_SECONDS = 10


@cache
def floor_tools():
    return Parser(grammar("python")), Query(grammar("python"), FLOOR_QUERY)


def parse_and_query(path):
    parser, query = floor_tools()
    found = QueryCursor(query).captures(parser.parse(path.read_bytes()).root_node)
    return len(found.get("definition", ())), len(found.get("call", ()))


def floor(paths):
    with ProcessPoolExecutor(2) as pool:
        return [sum(column) for column in zip(*pool.map(parse_and_query, paths, chunksize=32), strict=True)]


def asker(server, name):
    http = Api(server.url, server.token("agent", "agent")).http

    def ask(route, **query):
        answer = http.get(f"/repos/{name}/index/{route}", params=query).raise_for_status().json()
        assert answer["total"], answer
        return answer

    return ask


def add_repository(server, root, name="django"):
    """Seconds, and the peak memory of the command with its workers."""
    peak, ended = 0, threading.Event()

    def measure():
        nonlocal peak
        while not ended.wait(0.5):
            with contextlib.suppress(psutil.NoSuchProcess):
                adding = [child for child in psutil.Process().children() if "up" not in child.cmdline()]
                family = [*adding, *(worker for child in adding for worker in child.children())]
                peak = max(peak, sum(process.memory_info().rss for process in family))

    threading.Thread(target=measure, daemon=True).start()
    started = time.perf_counter()
    # Django's own tests would take the machine from what is measured next.
    done = server.cli("repo", "add", root, "--name", name, "--test-command", "")
    ended.set()
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - started, peak


def processor_seconds(action):
    """Of the child processes that it starts and ends."""
    before = os.times()
    answer = action()
    return answer, sum(os.times()[2:4]) - sum(before[2:4])


def measure_add(server, root, ask):
    paths = sorted(root.rglob("*.py"))
    (definitions, calls), floor_processor = processor_seconds(lambda: floor(paths))
    print(f"the floor: {len(paths):,} files, {definitions:,} definitions, {calls:,} calls")
    floor_seconds = median_seconds(lambda: floor(paths), 3)
    (adding, peak), processor = processor_seconds(lambda: add_repository(server, root))
    first = seconds(lambda: ask("definitions", symbol="reverse"))
    report_ratio("repo add, and the first query", adding + first, "the floor", floor_seconds, 2)
    print(f"the first query alone: {first:.2f} s")
    print(f"repo add, processor time without PostgreSQL: {processor:.1f} s; the floor: {floor_processor:.1f} s")
    print(f"repo add, peak memory: {peak / 1e6:.0f} MB; under 1,000: {'holds' if peak < 1e9 else 'MISSED'}")


def references(ask, names=ORDINARY):
    return statistics.median(seconds(partial(ask, "references", symbol=name)) for name in names)


def impact(ask):
    return seconds(lambda: ask("impact", symbol="django.urls.reverse", depth=2))


def measure_queries(ask, report):
    report("references, first asked", references(ask), 1)
    report("references, asked again", references(ask, ORDINARY * 3), 1)
    report("impact, first asked", impact(ask), 10)
    report("impact, asked again", statistics.median(impact(ask) for _ in range(9)), 10)


def measure_change(root, ask, report):
    numbers = itertools.count()

    def change_one_file():
        name = f"added_{next(numbers)}"
        with Path(root, "django/utils/text.py").open("a") as file:
            file.write(f"\n\ndef {name}():\n    return slugify('a')\n")
        taken = seconds(lambda: ask("definitions", symbol=name, refresh=True))
        # Let the watcher, which saw the same edit, finish.
        time.sleep(1)
        return taken

    references(ask)
    impact(ask)
    rounds = [(change_one_file(), references(ask), impact(ask)) for _ in range(5)]
    visible, first_references, first_impact = map(statistics.median, zip(*rounds, strict=True))
    report("one changed file visible", visible, 3)
    report("references, first asked after a change", first_references, 1)
    report("impact, first asked after a change", first_impact, 10)


def measure_idle(server):
    """The whole worker process, since its watcher is only a thread."""
    [worker] = [one for one in psutil.Process(server.process.pid).children() if one.cmdline()[-1].endswith(".worker")]

    def has_settled():
        """The first scan of each repository runs git, and so adds to the time of the worker's children."""
        before = worker.cpu_times()[2:4]
        time.sleep(5)
        return worker.cpu_times()[2:4] == before

    def share():
        eventually(has_settled)
        before = sum(worker.cpu_times()[:4])
        time.sleep(IDLE_SECONDS)
        return (sum(worker.cpu_times()[:4]) - before) / IDLE_SECONDS

    with tempfile.TemporaryDirectory() as scratch:
        roots = [make_checkout(Path(scratch).resolve() / f"idle-{n}", {"a/b.py": ""}) for n in range(IDLE_REPOSITORIES)]
        python = [sys.executable, "-m", "patchdiff.server.manage", "shell", "--command", REGISTER]
        subprocess.run(python, input=bytes(roots[0].parent), env=server.environment, check=True, capture_output=True)
        for root in roots[::5]:
            shutil.rmtree(root)
        print(
            f"the idle worker, with {IDLE_REPOSITORIES} repositories of which a fifth are gone: {share():.1%} of a core"
        )


def main(parts):
    with checkout(pypi_source("Django", "5.2")) as root, installation() as server:
        ask = asker(server, "django")
        if "add" in parts:
            measure_add(server, root, ask)
        else:
            add_repository(server, root)
            ask("definitions", symbol="reverse")
        # The watcher's first scan and the trial run come first.
        time.sleep(6)
        status = git_status_seconds(root)

        def report(what, measured, at_most):
            report_ratio(what, measured, "git status", status, at_most)

        if "queries" in parts:
            measure_queries(ask, report)
        if "change" in parts:
            measure_change(root, ask, report)
        if "idle" in parts:
            measure_idle(server)


if __name__ == "__main__":
    PARTS = ["add", "queries", "change", "idle"]
    if not set(sys.argv[1:]) <= set(PARTS):
        sys.exit(__doc__)
    main(sys.argv[1:] or PARTS)
