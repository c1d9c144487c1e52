"""What the benchmarks share: real projects from the registries, a real installation, and the report."""

import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import platformdirs

from tests.support.checkouts import commit, git
from tests.support.installation import Installation

DOWNLOADS = Path(os.environ.get("PATCHDIFF_BENCHMARK_CACHE") or platformdirs.user_cache_dir("patchdiff-benchmarks"))


def pypi_source(name: str, version: str) -> Path:
    """The unpacked source distribution. It is shared between runs: change only a `checkout` of it."""
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary", name]
    return _unpacked(f"pypi-{name}-{version}", [*pip, f"{name}=={version}"])


def npm_source(name: str, version: str) -> Path:
    return _unpacked(f"npm-{name.replace('/', '-')}-{version}", ["npm", "pack", "--silent", f"{name}@{version}"])


def _unpacked(label: str, download: list[str]) -> Path:
    source = DOWNLOADS / label
    if not source.exists():
        DOWNLOADS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=DOWNLOADS) as scratch:
            subprocess.run(download, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
            [archive] = Path(scratch).iterdir()
            shutil.unpack_archive(archive, Path(scratch, "unpacked"))
            [top] = Path(scratch, "unpacked").iterdir()
            top.rename(source)
    return source


@contextlib.contextmanager
def checkout(source: Path) -> Iterator[Path]:
    """A throw-away git checkout with `source` as its one commit."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(shutil.copytree(source, Path(scratch).resolve() / source.name, symlinks=True))
        git(root, "init", "-q", "-b", "main")
        # A repack in the background would take a core from what is being measured.
        git(root, "config", "gc.auto", "0")
        commit(root)
        yield root


@contextlib.contextmanager
def installation() -> Iterator[Installation]:
    with tempfile.TemporaryDirectory() as scratch:
        # The database of a root user runs under another account.
        Path(scratch).chmod(0o755)
        running = Installation(Path(scratch, "home"))
        try:
            yield running.start()
        finally:
            running.stop()


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def median_seconds(action: Callable[[], object], times: int = 15) -> float:
    return statistics.median(seconds(action) for _ in range(times))


def git_status_seconds(root: Path) -> float:
    return median_seconds(lambda: git(root, "status"))


def report_ratio(what: str, measured: float, peer: str, peer_measured: float, at_most: float) -> None:
    ratio = measured / peer_measured
    verdict = "holds" if ratio <= at_most else "MISSED"
    print(f"{what}: {measured:.4f} s, {ratio:.2f} x {peer} ({peer_measured:.4f} s); at most {at_most}: {verdict}")


def report_share(what: str, count: int, total: int, at_least: float) -> None:
    verdict = "holds" if count / total >= at_least else "MISSED"
    print(f"{what}: {count} of {total}, {count / total:.1%}; at least {at_least:.0%}: {verdict}")
