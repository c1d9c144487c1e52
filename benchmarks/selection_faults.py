"""Generated faults that a project's whole suite catches, and plain pytest runs with one of them in place."""

import contextlib
import hashlib
import itertools
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import DOWNLOADS, pypi_source
from review.proof.mutants import mutants_of, mutated

# Each project's version, and what its tests need beside pytest.
PROJECTS = {"click": ("8.5.1", []), "jinja2": ("3.1.6", ["trio"])}
# Python takes a compiled file for current if its source has the same size and second.
seconds_of_writing = itertools.count(1_000_000_000)


class Fault(NamedTuple):
    path: str
    line: int
    kind: str
    content: bytes


class Bare(NamedTuple):
    """A copy of the project in which pytest runs without PatchDIFF."""

    root: Path
    python: Path

    def pytest(self, *arguments: str, testmon: bool = False, timeout: float | None = None) -> tuple[int | None, float]:
        """The exit code, or None after the timeout; and the seconds."""
        folders = [self.root / "src", *([self.python.parents[1] / "testmon"] if testmon else [])]
        variables = os.environ | {"PYTHONPATH": ":".join(map(str, folders))}
        command, started = [str(self.python), "-m", "pytest", "-q", *arguments], time.perf_counter()
        code = None
        with contextlib.suppress(subprocess.TimeoutExpired):
            quiet = {"stdin": subprocess.DEVNULL, "capture_output": True}
            code = subprocess.run(command, cwd=self.root, env=variables, timeout=timeout, **quiet).returncode
        return code, time.perf_counter() - started

    def red_tests(self) -> list[str]:
        self.pytest()
        failed = self.root / ".pytest_cache/v/cache/lastfailed"
        return list(json.loads(failed.read_text())) if failed.exists() else []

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


def environment_of(name: str) -> Path:
    """The interpreter. pytest-testmon lies beside its packages, so that only its own runs load it."""
    version, needs = PROJECTS[name]
    folder = DOWNLOADS / f"selection-{name}-{version}"
    if not (folder / "testmon").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        install = [str(folder / "bin/python"), "-m", "pip", "install", "-q"]
        subprocess.run([*install, f"{name}=={version}", "pytest<9", *needs], check=True)
        subprocess.run(
            [*install, "--no-deps", "--target", folder / "testmon", "pytest-testmon", "coverage"], check=True
        )
    return folder / "bin/python"


def source_of(name: str) -> Path:
    return pypi_source(name, PROJECTS[name][0])


def caught_faults(name: str, bare: Bare, green: list[str], seed: int, timeout: float) -> Iterator[Fault]:
    """In the seed's order. Whether the suite catches each is kept between runs; one that hangs it is left out."""
    kept = DOWNLOADS / f"selection-{name}-{PROJECTS[name][0]}.json"
    verdicts = json.loads(kept.read_text()) if kept.exists() else {}
    sources = {str(file.relative_to(bare.root)): file.read_bytes() for file in sorted(bare.root.glob("src/**/*.py"))}
    mutants = [mutant for path, content in sources.items() for mutant in mutants_of(path, content)]
    random.Random(seed).shuffle(mutants)
    for mutant in mutants:
        fault = Fault(mutant.path, mutant.line, mutant.kind, mutated(sources[mutant.path], mutant))
        key = hashlib.sha256(fault.content).hexdigest()
        if key not in verdicts:
            with bare.having(fault):
                verdicts[key] = bare.pytest("-x", *green, timeout=timeout)[0] not in (0, None)
            kept.write_text(json.dumps(verdicts))
        if verdicts[key]:
            yield fault
