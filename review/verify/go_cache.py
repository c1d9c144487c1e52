"""Go's build cache. Commands that only compile fill it; a run gets links to it, and so cannot change it."""

import shlex
import time
from dataclasses import replace
from pathlib import Path

from patchdiff.canonical import digest_of
from patchdiff.ledger.snapshots import EMPTY, manifest
from review.verify.sandbox.built import built
from review.verify.sandbox.workspace import CannotRun
from review.verify.toolchain import Toolchain

FOR_TESTS = "go test -vet=off -exec=true ./...; go test -vet=off -exec=true -coverpkg=./... ./..."
FOR_VET = "go vet ./..."
# A module that needs what every module's tests need, for a cache that repositories can share.
PLAIN_MODULE = """
echo 'module plain' > go.mod; echo 'package plain; func F() {}' > plain.go
echo 'package plain; import "testing"; func TestF(*testing.T) {}' > plain_test.go
"""
WEEK = 7 * 24 * 3600


def with_go_cache(toolchain: Toolchain, snapshot: str, folder: str, warm: str = FOR_TESTS) -> Toolchain:
    given = toolchain.surroundings
    if "GOROOT" not in given.variables:
        raise CannotRun("Go is not installed on this worker.", "Install it, and put it on the worker's PATH.")
    # Sources drift from what was compiled, and Go trims its cache by age.
    week, go_root = int(time.time()) // WEEK, Path(given.variables["GOROOT"])
    key = digest_of([str(go_root), go_root.stat().st_mtime_ns, given.policy.variables, given.policy.sandbox, week])
    shared = built("go-shared", key, lambda cache: _fill(toolchain, cache, EMPTY, PLAIN_MODULE + FOR_TESTS, ""))
    toolchain = toolchain.varied(places=[*given.places, shared])
    modules = {path: entry.blob for path, entry in manifest(snapshot).items() if path.endswith(("go.mod", "go.sum"))}
    key = digest_of([key, given.repository, toolchain.environment, folder, modules, warm])
    own = built("go", key, lambda cache: _fill(toolchain, cache, snapshot, f"{_linking(shared)}; {warm}", folder))
    prelude = f'export GOCACHE="$TMPDIR/go"; {_linking(own)}'
    return replace(toolchain.varied(places=[*given.places, shared, own]), prelude=prelude)


def _linking(cache: Path) -> str:
    return f'mkdir -p "$GOCACHE"; cp -Rs {shlex.quote(str(cache))}/. "$GOCACHE"; rm -f "$GOCACHE/trim.txt"'


def _fill(toolchain: Toolchain, cache: Path, snapshot: str, command: str, folder: str) -> None:
    variables = toolchain.surroundings.variables | {"GOCACHE": str(cache)}
    execution = toolchain.varied(writable=[cache], variables=variables).execute(snapshot, command, folder)
    if execution.stopped:
        raise CannotRun(f"Go's packages were not compiled. {execution.stopped}", "Raise the limit in the policy.")
