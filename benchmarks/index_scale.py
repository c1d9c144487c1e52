"""The index on a generated repository of 30,000 source files, against the same with 3,000."""

import itertools
import random
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil

from benchmarks.harness import git_status_seconds, installation, seconds
from benchmarks.index_speed import add_repository, asker
from tests.support.checkouts import git, make_checkout

SMALL, LARGE = 3_000, 30_000
FILES_PER_PACKAGE = 50
ROUNDS = 7
PYTHON = '''"""Part {n} of the generated project."""

from {first_package}.part_{first} import Stock{first}, count_{first}
from {second_package}.part_{second} import count_{second}


class Stock{n}:
    def __init__(self, size):
        self.size = size

    def run(self):
        return count_{n}([self.size])


def count_{n}(items):
    return len(items) + count_{first}(items[1:]) + count_{second}(items[2:])


def report_{n}(size):
    return Stock{first}(size).run() + Stock{n}(size).run()
'''
TYPESCRIPT = """import {{ total{before} }} from "./part_{before}";

export function total{n}(items: number[]): number {{
  return items.length && total{before}(items.slice(1));
}}
"""


def package_of(number):
    return f"project.area_{number // 1000}.package_{number // FILES_PER_PACKAGE}"


def generated(size):
    """A tenth is TypeScript. A Python module imports two others from anywhere, so each has two importers on average."""
    chance, files = random.Random(0), {}
    modules = [n for n in range(size) if n % 10]
    for n in range(size):
        folder = Path(*package_of(n).split("."))
        files |= {f"{package}/__init__.py": "" for package in (folder, *folder.parents[:-1])}
        if n % 10:
            first, second = chance.sample(modules, 2)
            names = {"first_package": package_of(first), "second_package": package_of(second)}
            files[f"{folder}/part_{n}.py"] = PYTHON.format(n=n, first=first, second=second, **names)
        else:
            files[f"{folder}/part_{n}.ts"] = TYPESCRIPT.format(n=n, before=n - 10 if n % FILES_PER_PACKAGE else n + 40)
    return files


def measure(size):
    with tempfile.TemporaryDirectory() as scratch, installation() as server:
        # A repack in the background would take a core from what is being measured.
        root = make_checkout(Path(scratch).resolve() / "generated", {})
        git(root, "config", "gc.auto", "0")
        make_checkout(root, generated(size))
        ask = asker(server, "generated")
        [web] = [one for one in psutil.Process(server.process.pid).children() if "uvicorn" in one.cmdline()]
        idle = web.memory_info().rss
        adding, peak = add_repository(server, root, "generated")
        adding += seconds(partial(ask, "definitions", symbol="count_1"))
        figures = {"repo add": adding, "its memory": peak / 1e6, "web memory": (web.memory_info().rss - idle) / 1e6}
        # The watcher's first scan comes first.
        time.sleep(6)
        figures["git status"] = git_status_seconds(root)
        numbers = itertools.count(11, 10)

        def look_up(route):
            number = next(numbers)
            return seconds(partial(ask, route, symbol=f"{package_of(number)}.part_{number}.Stock{number}"))

        def change_one_file():
            name = f"added_{next(numbers)}"
            with Path(root, *package_of(1).split("."), "part_1.py").open("a") as file:
                file.write(f"\n\ndef {name}():\n    return count_1([])\n")
            visible = seconds(partial(ask, "definitions", symbol=name, refresh=True))
            time.sleep(1.5)
            return visible, look_up("references")

        for route in ("definitions", "references", "impact"):
            figures[route] = statistics.median(look_up(route) for _ in range(3 * ROUNDS))
        visible, after = map(statistics.median, zip(*(change_one_file() for _ in range(ROUNDS)), strict=True))
        return figures | {"one changed file visible": visible, "references, first after a change": after}


def main():
    small, large = measure(SMALL), measure(LARGE)
    growth = {what: large[what] / small[what] for what in small}
    limits = dict.fromkeys(("repo add", "its memory", "web memory"), LARGE / SMALL)
    # Seeing a change means looking at every file, as it does for git.
    limits["one changed file visible"] = 2 * max(growth["git status"], 1)
    for what in small:
        limit = limits.get(what, 2)
        verdict = f"; at most {limit:.1f}: {'holds' if growth[what] <= limit else 'MISSED'}"
        sizes = f"{small[what]:.3f} and {large[what]:.3f} {'MB' if 'memory' in what else 's'}"
        print(f"{what}: {sizes}, {growth[what]:.2f} x{verdict if what != 'git status' else ''}")


if __name__ == "__main__":
    main()
