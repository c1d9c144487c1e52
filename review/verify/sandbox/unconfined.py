"""Workspaces for a repository whose lead turned the sandbox off: a plain copy, with the limits that can be watched."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from patchdiff.ledger.snapshots import manifest
from patchdiff.limits import MIB
from review.verify.sandbox.trees import write_files
from review.verify.sandbox.watch import watch
from review.verify.sandbox.workspace import NO_FILES, Execution, Surroundings, base_variables, write_given


@dataclass
class Unconfined:
    surroundings: Surroundings
    folder: Path
    tree: str
    out: str
    given: str

    def run(self, command: str, variables: Mapping[str, str], files: Mapping[str, bytes] = NO_FILES) -> Execution:
        given = self.surroundings
        write_given(Path(self.given), command, files)
        environment = base_variables(given, f"{self.folder}/home", f"{self.folder}/tmp") | dict(variables)
        # Bytecode would otherwise be written into the dependencies, which nothing keeps read-only here.
        environment["PYTHONDONTWRITEBYTECODE"] = "1"
        limited = f'ulimit -f {given.policy.file_mb * MIB // 512}; /bin/sh "$1" >&2'
        line = ["/bin/sh", "-c", limited, "sh", f"{self.given}/command"]
        ending = watch(line, given.policy, given.clock, stdout=subprocess.DEVNULL, env=environment, cwd=self.tree)
        if ending.stopped:
            return Execution(None, ending.log, ending.stopped, {}, ending.seconds)
        left = [path for path in Path(self.out).rglob("*") if path.is_file()]
        written = {str(path.relative_to(self.out)): path.read_bytes() for path in left}
        for path in left:
            path.unlink()
        return Execution(ending.exit_code, ending.log, "", written, ending.seconds)

    def warm(self, marker: str, command: str, files: Mapping[str, bytes]) -> None:
        """Each workspace is a fresh copy, so there is nothing to keep a cache in."""


@contextlib.contextmanager
def unconfined_workspace(surroundings: Surroundings, snapshot: str) -> Iterator[Unconfined]:
    with tempfile.TemporaryDirectory(prefix="patchdiff-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch).resolve()
        for name in ("tree", "out", "home", "tmp"):
            (folder / name).mkdir()
        write_files(folder / "tree", manifest(snapshot))
        for place, source in sorted(({place: place for place in surroundings.places} | surroundings.stand_ins).items()):
            if place.is_relative_to(surroundings.root):
                _link(folder / "tree" / place.relative_to(surroundings.root), source)
        yield Unconfined(surroundings, folder, f"{folder}/tree", f"{folder}/out", f"{folder}/given")


def _link(link: Path, dependency: Path) -> None:
    # A link on the way leads into the real checkout, where nothing may be touched.
    if link.resolve() != link:
        return
    with contextlib.suppress(OSError):
        # A submodule's empty folder.
        link.rmdir()
    if not os.path.lexists(link):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(dependency)
