"""The index's speed on Django 5.2, against bare parsing and `git status`."""

import itertools
import statistics
import threading
import time
from concurrent.futures import ProcessPoolExecutor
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


def parse_and_query(paths):
    parser, query = Parser(grammar("python")), Query(grammar("python"), FLOOR_QUERY)
    for path in paths:
        QueryCursor(query).captures(parser.parse(path.read_bytes()).root_node)


def floor(root):
    paths = sorted(root.rglob("*.py"))
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(parse_and_query, [paths[0::2], paths[1::2]]))


def add_repository(server, root):
    """Seconds, and the peak memory of the command with its workers."""
    peak, ended = 0, threading.Event()

    def measure():
        nonlocal peak
        while not ended.wait(0.25):
            try:
                adding = [child for child in psutil.Process().children() if child.pid != server.process.pid]
                family = [*adding, *(worker for child in adding for worker in child.children())]
                peak = max(peak, sum(process.memory_info().rss for process in family))
            except psutil.NoSuchProcess:
                continue

    threading.Thread(target=measure, daemon=True).start()
    started = time.perf_counter()
    # Django's own tests would take the machine from what is measured next.
    done = server.cli("repo", "add", root, "--name", "django", "--test-command", "")
    ended.set()
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - started, peak


def main():
    with checkout(pypi_source("Django", "5.2")) as root, installation() as server:
        http = Api(server.url, server.token("agent", "agent")).http

        def ask(route, **query):
            answer = http.get(f"/repos/django/index/{route}", params=query).raise_for_status().json()
            assert answer["total"], answer
            return answer

        floor_seconds = seconds(lambda: floor(root))
        adding, peak = add_repository(server, root)
        adding += seconds(lambda: ask("definitions", symbol="reverse"))
        report_ratio("repo add, and the first query", adding, "the floor", floor_seconds, 2)
        print(f"repo add, peak memory: {peak / 1e6:.0f} MB; under 1,000: {'holds' if peak < 1e9 else 'MISSED'}")
        # The watcher's first scan and the trial run come first.
        time.sleep(8)
        status = git_status_seconds(root)

        first = statistics.median(seconds(lambda name=name: ask("references", symbol=name)) for name in ORDINARY)
        report_ratio("references, first asked", first, "git status", status, 1)
        names = itertools.cycle(ORDINARY)
        again = median_seconds(lambda: ask("references", symbol=next(names)), 21)
        report_ratio("references, asked again", again, "git status", status, 1)

        def impact():
            ask("impact", symbol="django.urls.reverse", depth=2)

        report_ratio("impact, first asked", seconds(impact), "git status", status, 10)
        report_ratio("impact, asked again", median_seconds(impact), "git status", status, 10)

        def change_one_file(number):
            with Path(root, "django/utils/text.py").open("a") as file:
                file.write(f"\n\ndef added_{number}():\n    return slugify('a')\n")
            taken = seconds(lambda: ask("definitions", symbol=f"added_{number}", refresh=True))
            # Let the watcher, which saw the same edit, finish.
            time.sleep(1)
            return taken

        visible = statistics.median(change_one_file(number) for number in range(9))
        report_ratio("one changed file visible", visible, "git status", status, 3)
        report_ratio("impact, first asked after that change", seconds(impact), "git status", status, 10)


if __name__ == "__main__":
    main()
