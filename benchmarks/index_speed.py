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
INSTALLATIONS = 5
# The watcher's first scan and the trial run come first.
SETTLING_SECONDS = 6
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


def references(ask, names=ORDINARY):
    return statistics.median(seconds(partial(ask, "references", symbol=name)) for name in names)


def impact(ask):
    return seconds(lambda: ask("impact", symbol="django.urls.reverse", depth=2))


def first_use(root):
    """One sample of each figure that an installation gives only once, and of its peer."""
    paths, sample = sorted(root.rglob("*.py")), {}
    with installation() as server:
        ask = asker(server, "django")
        (sample["definitions"], sample["calls"]), sample["floor processor"] = processor_seconds(lambda: floor(paths))
        sample |= {"files": len(paths), "floor": median_seconds(lambda: floor(paths), 3)}
        (adding, sample["peak"]), sample["processor"] = processor_seconds(lambda: add_repository(server, root))
        sample["first query"] = seconds(lambda: ask("definitions", symbol="reverse"))
        sample["add"] = adding + sample["first query"]
        time.sleep(SETTLING_SECONDS)
        return sample | {
            "git status": git_status_seconds(root),
            "references, first asked": references(ask),
            "references, asked again": references(ask, ORDINARY * 3),
            "impact, first asked": impact(ask),
            "impact, asked again": statistics.median(impact(ask) for _ in range(9)),
        }


def measure_first_use(root, parts):
    samples = [first_use(root) for _ in range(INSTALLATIONS)]
    median = {name: statistics.median(sample[name] for sample in samples) for name in samples[0]}

    def report(what, name, peer, at_most):
        report_ratio(what, median[name], peer, median[peer], at_most)
        print("  each installation:", ", ".join(f"{sample[name] / sample[peer]:.2f}" for sample in samples))

    if "add" in parts:
        print("the floor: {files:,} files, {definitions:,} definitions, {calls:,} calls".format_map(median))
        report("repo add, and the first query", "add", "floor", 2)
        print(f"the first query alone: {median['first query']:.2f} s")
        print("processor time without PostgreSQL: {processor:.1f} s; floor: {floor processor:.1f} s".format_map(median))
        peak = max(sample["peak"] for sample in samples)
        print(f"repo add, peak memory: {peak / 1e6:.0f} MB; under 1,000: {'holds' if peak < 1e9 else 'MISSED'}")
    if "queries" in parts:
        for query, at_most in (("references", 1), ("impact", 10)):
            for name in (f"{query}, first asked", f"{query}, asked again"):
                report(name, name, "git status", at_most)


def measure_change(root, ask):
    numbers = itertools.count()
    report = partial(report_ratio, peer="git status", peer_measured=git_status_seconds(root))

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
    report("one changed file visible", visible, at_most=3)
    report("references, first asked after a change", first_references, at_most=1)
    report("impact, first asked after a change", first_impact, at_most=10)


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
    with checkout(pypi_source("Django", "5.2")) as root:
        if {"add", "queries"} & parts:
            measure_first_use(root, parts)
        if not {"change", "idle"} & parts:
            return
        with installation() as server:
            add_repository(server, root)
            time.sleep(SETTLING_SECONDS)
            if "change" in parts:
                measure_change(root, asker(server, "django"))
            if "idle" in parts:
                measure_idle(server)


if __name__ == "__main__":
    PARTS = ["add", "queries", "change", "idle"]
    if not set(sys.argv[1:]) <= set(PARTS):
        sys.exit(__doc__)
    main(set(sys.argv[1:] or PARTS))
