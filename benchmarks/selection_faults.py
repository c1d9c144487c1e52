"""Generated faults that a project's whole suite catches, and plain pytest runs with one of them in place."""

import contextlib
import hashlib
import itertools
import json
import math
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import DOWNLOADS, pypi_source
from review.proof.mutants import mutants_of, mutated

# Each project's version, what its tests need beside pytest, and the processor time after which a run counts as hung.
PROJECTS = {"click": ("8.5.1", [], 25), "jinja2": ("3.1.6", ["trio"], 10)}
# pytest's exit codes for a failed test, a file that cannot be collected, and a conftest.py that cannot be loaded.
FAILING = (1, 2, 4)
# pytest-testmon crashes on this test of jinja2's, which runs a template whose name has no extension.
UNTRACEABLE = "tests/test_loader.py::TestLoaders::test_filesystem_loader_overlapping_names"
TESTMON = ("--testmon", "--testmon-forceselect", f"--deselect={UNTRACEABLE}")
# Python takes a compiled file for current if its source has the same size and second.
seconds_of_writing = itertools.count(1_000_000_000)


class Fault(NamedTuple):
    path: str
    line: int
    kind: str
    content: bytes


class Caught(NamedTuple):
    fault: Fault
    # Infinite if pytest-testmon misses it.
    testmon_seconds: float


class Bare(NamedTuple):
    """A copy of the project in which pytest runs without PatchDIFF."""

    root: Path
    python: Path

    def pytest(self, *arguments: str, testmon: bool = False, limit: int = 600) -> tuple[int | None, float]:
        return self.run("pytest", "-q", *arguments, testmon=testmon, limit=limit)

    def run(self, *module: str, testmon: bool = False, limit: int = 600) -> tuple[int | None, float]:
        """The exit code, or None after the timeout; and the seconds."""
        folders = [self.root / "src", *([self.python.parents[1] / "testmon"] if testmon else [])]
        variables = os.environ | {"PYTHONPATH": ":".join(map(str, folders))}
        # Compiling everything anew for each run would flatter us.
        variables.pop("PYTHONDONTWRITEBYTECODE", None)
        command = ["prlimit", f"--data={2 << 30}", f"--cpu={limit}", str(self.python), "-m", *module]
        started, timeout = time.perf_counter(), limit * max(os.getloadavg()[0], 1)
        code = None
        with contextlib.suppress(subprocess.TimeoutExpired):
            # Linux may share the processor by session, and each run in the sandbox has one of its own.
            quiet = {"stdin": subprocess.DEVNULL, "capture_output": True, "start_new_session": True}
            code = subprocess.run(command, cwd=self.root, env=variables, timeout=timeout, **quiet).returncode
        return code, time.perf_counter() - started

    @contextlib.contextmanager
    def having(self, fault: Fault) -> Iterator[None]:
        file = self.root / fault.path
        original = file.read_bytes()
        try:
            _write(file, fault.content)
            yield
        finally:
            _write(file, original)


def _write(file: Path, content: bytes) -> None:
    file.write_bytes(content)
    os.utime(file, (second := next(seconds_of_writing), second))


def environment_with(label: str, needs: list[str]) -> Path:
    """The interpreter of a virtual environment that is kept between runs."""
    folder = DOWNLOADS / label
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        _install(folder / "bin/python", *needs)
        (folder / "ready").touch()
    return folder / "bin/python"


def _install(python: Path, *arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "pip", "--python", python, "install", "-q", *arguments], check=True)


def environment_of(name: str) -> Path:
    """The interpreter. pytest-testmon lies beside its packages, so that only its own runs load it."""
    version, needs, _ = PROJECTS[name]
    python = environment_with(f"selection-{name}-{version}", [f"{name}=={version}", "pytest<9", *needs])
    if not (beside := python.parents[1] / "testmon").exists():
        _install(python, "--no-deps", "--target", str(beside), "pytest-testmon", "coverage")
    return python


def source_of(name: str) -> Path:
    return pypi_source(name, PROJECTS[name][0])


class Learned(NamedTuple):
    # The arguments that leave out what fails without any fault, if only under pytest-testmon.
    green: list[str]
    # The statements that the whole suite never runs, by coverage.py. Trying a fault on each would be slow.
    unreached: set[tuple[str, int]]
    testmon: dict[str, bytes]


def learn(name: str, bare: Bare) -> Learned:
    """It is kept beside the project's environment."""
    kept, failed = bare.python.parents[1] / "learned", bare.root / ".pytest_cache/v/cache/lastfailed"
    kept.mkdir(exist_ok=True)
    if not (kept / "lines.json").exists():
        bare.run("coverage", "run", "--rcfile=/dev/null", "--source=src", "-m", "pytest", testmon=True)
        bare.run("coverage", "json", "--rcfile=/dev/null", "-o", str(kept / "lines.json"), testmon=True)
    if not (kept / ".testmondata").exists():
        code, _ = bare.pytest(*TESTMON, testmon=True)
        assert code in (0, 1), f"pytest-testmon exits with {code} on {name}"
        (kept / "red.json").write_text(failed.read_text() if code else "{}")
        for file in bare.root.glob(".testmondata*"):
            shutil.copy(file, kept)
    green = [f"--deselect={test}" for test in json.loads((kept / "red.json").read_text())]
    files = json.loads((kept / "lines.json").read_text())["files"]
    unreached = {(path, line) for path, file in files.items() for line in file["missing_lines"]}
    return Learned(green, unreached, {file.name: file.read_bytes() for file in kept.glob(".testmondata*")})


def caught_faults(name: str, bare: Bare, learned: Learned, seed: int) -> Iterator[Caught]:
    """In the seed's order. The whole suite runs only where none of pytest-testmon's choice from it fails.

    What it says is kept between runs. A fault that hangs it is left out.
    """
    kept, limit = bare.python.parents[1] / "learned/verdicts.json", PROJECTS[name][2]
    verdicts = json.loads(kept.read_text()) if kept.exists() else {}
    sources = {str(file.relative_to(bare.root)): file.read_bytes() for file in sorted(bare.root.glob("src/**/*.py"))}
    mutants = [mutant for path, content in sources.items() for mutant in mutants_of(path, content)]
    random.Random(seed).shuffle(mutants)
    for mutant in mutants:
        fault = Fault(mutant.path, mutant.line, mutant.kind, mutated(sources[mutant.path], mutant))
        key = hashlib.sha256(fault.content).hexdigest()
        if (fault.path, fault.line) in learned.unreached or verdicts.get(key) is False:
            continue
        for file in bare.root.glob(".testmondata*"):
            file.unlink()
        for path, content in learned.testmon.items():
            (bare.root / path).write_bytes(content)
        with bare.having(fault):
            code, seconds = bare.pytest("-x", *TESTMON, *learned.green, testmon=True, limit=limit)
            if code not in FAILING and key not in verdicts:
                verdicts[key] = bare.pytest("-x", *learned.green, limit=limit)[0] in FAILING
                kept.write_text(json.dumps(verdicts))
        if code in FAILING or verdicts[key]:
            yield Caught(fault, seconds if code in FAILING else math.inf)
