"""Every test that a change could affect. It errs on the side of more, and says when it cannot know."""

import posixpath
import re

from index.coverage import AT_IMPORT, coverage_of
from index.queries.graph import imported_files
from index.queries.search import search
from index.queries.tests import importing_files
from index.store.view import index_of
from review.verify.evidence import Evidence
from review.verify.sandbox.workspace import CannotRun
from review.verify.selection.graphs import index_with_graph
from review.verify.selection.known import CONFIGURATION, GOLANG, PYTHON, SCRIPT, Known, recordings
from review.verify.selection.packages import Workspaces, go_dependents
from review.verify.selection.picks import IMPACTED, Picks
from review.verify.suite import Suite, matching, suites_of

PROSE = re.compile(r"^(docs?/.*\.(md|rst|txt|adoc|png|jpe?g|svg)|[^/]*\.(md|rst|adoc)|LICEN[CS]E[^/]*|AUTHORS|NOTICE)$")
# Jest and Vitest put these in a module's place without any import naming them.
MOCKS = re.compile(r"(^|/)__mocks__/")
# No tracer follows a test into another process.
SPAWNING = {
    PYTHON: ("subprocess", "multiprocessing", "ProcessPoolExecutor", "pexpect", "pytester", "testdir", "script_runner"),
    SCRIPT: ("spawn", "spawnSync", "execSync", "execFile", "execFileSync", "execa", "fork", "Worker"),
    GOLANG: ("Command", "CommandContext"),
}
MAX_PROSE = 10


class Unmappable(Exception):
    """Why the whole suite must run."""


def relevant_paths(evidence: Evidence, known: Known) -> list[str]:
    """Without those that belong to other suites only."""
    paths, own = evidence.touched, known.setting.paths
    if not own:
        return sorted(paths)
    claimed = {path for suite in suites_of(evidence.policy) for path in matching(suite.paths, paths)}
    return sorted({*matching(own, paths), *(paths - claimed)})


def is_plain_source(known: Known, path: str) -> bool:
    return bool(known.sources.search(path)) and not (CONFIGURATION.search(path) or MOCKS.search(path))


def impacted_tests(evidence: Evidence, known: Known, suite: Suite) -> Picks:
    """`suite` is the base's."""
    picks, paths = Picks(), relevant_paths(evidence, known)
    workspaces = Workspaces(evidence.base, known.setting.folder) if known.sources is SCRIPT else None
    sources = [path for path in paths if is_plain_source(known, path)]
    prose = [path for path in paths if PROSE.search(path)]
    for path in paths:
        picks.add(known.units_in(path), IMPACTED, "The change edits its file")
        if path not in sources and not (path in prose[:MAX_PROSE] and _is_unread(evidence, known, path)):
            _widen(picks, known, path, workspaces)
    if not sources:
        return picks
    if known.sources is GOLANG:
        _add_go_packages(picks, evidence, known, suite, sources)
    else:
        _add_covering(picks, evidence, known, sources)
    if workspaces:
        for folder in sorted(filter(None, {workspaces.package_of(path) for path in sources})):
            _add_workspaces(picks, known, workspaces, folder)
    _add_importing(picks, evidence, known, sources)
    return picks


def _is_unread(evidence: Evidence, known: Known, path: str) -> bool:
    hits = search(index_of(evidence.base), posixpath.basename(path))
    readers = [hit.path for hit in hits.found if is_plain_source(known, hit.path) and not PROSE.search(hit.path)]
    return not (hits.cut or readers)


def _add_files(picks: Picks, known: Known, paths: list[str], why: str) -> None:
    picks.add((unit for path in paths for unit in known.units_in(path)), IMPACTED, why)


def _widen(picks: Picks, known: Known, path: str, workspaces: Workspaces | None) -> None:
    folder, name = posixpath.split(path)
    if name == "conftest.py" and known.runner == "pytest" and known.test_files(folder) != known.test_files():
        _add_files(picks, known, known.test_files(folder), f"It lies below {path}")
    elif workspaces and (package := workspaces.package_of(path)):
        _add_files(picks, known, known.test_files(package), f"It is in the package of {path}")
        _add_workspaces(picks, known, workspaces, package)
    else:
        raise Unmappable(f"any test may depend on {path}")


def _add_workspaces(picks: Picks, known: Known, workspaces: Workspaces, folder: str) -> None:
    for other in workspaces.depending_on(folder):
        _add_files(picks, known, known.test_files(other), f"Its package depends on {workspaces.names[folder]}")


def _add_go_packages(picks: Picks, evidence: Evidence, known: Known, suite: Suite, sources: list[str]) -> None:
    for path in sources:
        if "testdata" in path.split("/") or not f"/{path}".startswith(posixpath.join("/", known.setting.folder, "")):
            raise Unmappable(f"{path} is in none of the module's packages")
        _add_files(picks, known, known.beside(posixpath.dirname(path)), f"It is in the package of {path}")
    folders = {posixpath.dirname(path) for path in sources if not path.endswith("_test.go")}
    try:
        dependents = go_dependents(suite, evidence.base, folders)
    except CannotRun as obstacle:
        raise Unmappable(obstacle.message) from obstacle
    for folder, changed in dependents.items():
        _add_files(picks, known, known.beside(folder), f"Its package depends on ./{changed}")


def _add_covering(picks: Picks, evidence: Evidence, known: Known, sources: list[str]) -> None:
    """Imports miss what is loaded by name: settings, routes, plugins and set-up files."""
    repository, suite, index = evidence.repository, known.setting.name, index_with_graph(evidence.base)
    if not recordings(repository, suite).exists():
        raise Unmappable("its coverage has not been recorded yet")
    for path in sources:
        importing = importing_files(index, {path})
        # A test that runs an importer's code may read this file's constants without running any of its lines.
        for other in [path, *(other for other, hops in importing.items() if hops == 1)]:
            coverage = coverage_of(repository, evidence.base, other, suite)
            why = f"It runs code in {path}" if other == path else f"It runs code that imports {path}"
            for test in coverage.who_ran() - {AT_IMPORT} if coverage else ():
                picks.add(known.current(test), IMPACTED, why)
        if not (path in index.paths() or known.holds_tests(path)):
            importing = _importing_new_file(evidence, path)
        if not any(map(known.holds_tests, importing)):
            raise Unmappable(f"no test imports {path}, so it may be loaded by name")


def _importing_new_file(evidence: Evidence, path: str) -> dict[str, int]:
    """Through the change's own files, and from there by the base's graph, so that no second graph is made."""
    imports = {other: imported_files(index_of(evidence.snapshot), other) for other in evidence.touched}
    reached = [path]
    for imported in reached:
        reached += [other for other in imports if imported in imports[other] and other not in reached]
    return importing_files(index_with_graph(evidence.base), set(reached))


def _add_importing(picks: Picks, evidence: Evidence, known: Known, sources: list[str]) -> None:
    index = index_with_graph(evidence.base)
    for path in sources:
        _add_files(picks, known, list(importing_files(index, {path})), f"Its file's imports lead to {path}")
        if path.endswith("/__init__.py"):
            # Importing anything from a package runs this first.
            inside = {other for other in index.paths() if other.startswith(path.removesuffix("__init__.py"))}
            _add_files(picks, known, list(importing_files(index, inside)), f"Its file's imports lead to {path}")
    if not all(map(known.holds_tests, sources)):
        naming = {path for name in SPAWNING[known.sources] for path in index.catalogue.mentioning.get(name, ())}
        spawning = importing_files(index, {path for path in naming if index.provenance(path) == "test"})
        _add_files(picks, known, list(spawning), "It may run the changed code in another process")
