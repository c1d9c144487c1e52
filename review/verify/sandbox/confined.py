"""Workspaces inside bubblewrap."""

import contextlib
import os
import posixpath
import sys
import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import IO

from patchdiff import home
from patchdiff.server.programs import find_program, install_advice
from review.policy import Policy
from review.verify.sandbox.bubblewrap import ETC_FILES, GIVEN, HOME, OUT, sandbox_command
from review.verify.sandbox.trees import Layers, hand_over, layers_for, write_files
from review.verify.sandbox.watch import watch
from review.verify.sandbox.workspace import NO_FILES, CannotRun, Execution, Surroundings, base_variables, write_given

TURN_OFF = "a lead can turn the sandbox off on the repository's page, and every result will then say so"


@dataclass
class Confined:
    bwrap: Path
    overlay: bool
    surroundings: Surroundings
    cached_tree: Path
    inputs: Path
    tree: str
    out: str = OUT
    given: str = GIVEN

    def run(self, command: str, variables: Mapping[str, str], files: Mapping[str, bytes] = NO_FILES) -> Execution:
        given = self.surroundings
        write_given(self.inputs / "given", command, files)
        line = sandbox_command(self.bwrap, given, self.cached_tree, self.inputs, overlay=self.overlay)
        environment = base_variables(given, HOME, "/tmp") | dict(variables)
        with tempfile.TemporaryFile(dir=home.folder("cache")) as archive:
            ending = watch(line, given.policy, given.clock, dies_with_us=True, stdout=archive, env=environment, cwd="/")
            left = _unpack(archive)
        status = left.pop("status", b"").strip()
        if ending.stopped or not status.isdigit():
            stopped = ending.stopped or f"The sandbox ended before its command did: {ending.log.strip()[-300:]}"
            return Execution(None, ending.log, stopped, {}, ending.seconds)
        return Execution(int(status), ending.log, "", left, ending.seconds)

    def warm(self, marker: str, command: str, files: Mapping[str, bytes]) -> None:
        if not os.path.lexists(self.cached_tree / marker):
            writing = replace(self, surroundings=replace(self.surroundings, writable=[self.cached_tree]))
            writing.run(command, {"CACHED_TREE": str(self.cached_tree)}, files)


def _unpack(archive: IO[bytes]) -> dict[str, bytes]:
    """Into memory, and plain files only: the archive comes from the change's own code."""
    archive.seek(0)
    try:
        with tarfile.open(fileobj=archive, mode="r:") as tar:
            plain = [member for member in tar if member.isreg() and not member.issparse()]
            return {posixpath.normpath(m.name): file.read() for m in plain if (file := tar.extractfile(m))}
    except tarfile.TarError:
        return {}


def _listed(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


@contextlib.contextmanager
def _prepared(bwrap: Path, overlay: bool, surroundings: Surroundings, layers: Layers) -> Iterator[Confined]:
    with tempfile.TemporaryDirectory(dir=home.folder("cache")) as scratch:
        inputs = Path(scratch)
        (inputs / "fresh").mkdir()
        write_files(inputs / "fresh", layers.fresh)
        (inputs / "stale").write_bytes(_listed(layers.stale))
        emptied = {posixpath.dirname(path) for path in layers.stale if path not in layers.fresh} - {""}
        (inputs / "emptied").write_bytes(_listed(sorted(emptied, reverse=True)))
        for name, text in ETC_FILES.items():
            (inputs / name).write_text(text)
        hand_over(inputs)
        yield Confined(bwrap, overlay, surroundings, layers.tree, inputs, str(surroundings.root))


@cache
def _can_overlay(bwrap: Path) -> bool:
    """Try both ways of building a tree. A failure is not cached, so mending the machine needs no restart."""
    with tempfile.TemporaryDirectory(dir=home.folder("cache")) as empty:
        hand_over(Path(empty))
        surroundings = Surroundings("", Path("/probe"), Policy(wall_seconds=30))
        for overlay in (True, False):
            with _prepared(bwrap, overlay, surroundings, Layers(Path(empty), [], {})) as workspace:
                execution = workspace.run("touch written", {})
            if execution.exit_code == 0:
                return overlay
    raise CannotRun(
        f"bubblewrap cannot start a sandbox here: {execution.log.strip()[-300:] or execution.stopped}",
        f"Allow user namespaces (on Ubuntu: sysctl kernel.apparmor_restrict_unprivileged_userns=0), or {TURN_OFF}.",
    )


def probe() -> tuple[Path, bool]:
    """The bubblewrap that works here, and whether it can make overlays."""
    if sys.platform != "linux":
        raise CannotRun("The sandbox needs Linux.", f"Run the server on Linux, or {TURN_OFF}.")
    bwrap = find_program("bwrap")
    if bwrap is None:
        raise CannotRun("bubblewrap, which makes the sandbox, is not installed.", install_advice("bubblewrap"))
    return bwrap, _can_overlay(bwrap)


def diagnosis() -> str:
    bwrap, overlay = probe()
    return f"{bwrap} works, with {'overlays' if overlay else 'a copy of the tree for each run'}"


@contextlib.contextmanager
def confined_workspace(surroundings: Surroundings, snapshot: str) -> Iterator[Confined]:
    bwrap, overlay = probe()
    with (
        layers_for(surroundings.repository, snapshot) as layers,
        _prepared(bwrap, overlay, surroundings, layers) as workspace,
    ):
        yield workspace
