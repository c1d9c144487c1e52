"""The layer of the repository's own type checkers and linters. Only what the change adds counts."""

import posixpath
import re
import shlex
import shutil
from collections import Counter
from functools import cache
from typing import NamedTuple

from index.resolve.paths import enclosing_folders
from patchdiff.canonical import digest_of
from patchdiff.ledger.snapshots import entry_at
from patchdiff.wording import counted
from review.checks.finding import Found, Gap
from review.checks.manifests import GO
from review.verify.attribution import capped
from review.verify.evidence import Evidence
from review.verify.go_cache import FOR_VET, with_go_cache
from review.verify.linters import LINTERS, Diagnostic, Linter
from review.verify.models import Run
from review.verify.results import COLOURS, short
from review.verify.sandbox.workspace import CannotRun
from review.verify.toolchain import Toolchain, with_output_kept

# Messages quote other lines by their number, which moves.
LINE_NUMBERS = re.compile(r"(line |:)\d+")


class Task(NamedTuple):
    linter: Linter
    folder: str
    paths: list[str]


def linter_tasks(evidence: Evidence) -> list[Task]:
    """Each linter that the base configures for a touched file, in the nearest folder that does."""
    is_configured = cache(lambda number, folder: LINTERS[number].is_configured(evidence.base, folder))
    tasks = []
    for number, linter in enumerate(LINTERS if evidence.policy.linters else ()):
        paths: dict[str, list[str]] = {}
        for path in sorted(path for path in evidence.touched if path.endswith(linter.suffixes)):
            folder = next((folder for folder in enclosing_folders(path) if is_configured(number, folder)), None)
            if folder is not None:
                paths.setdefault(folder, []).append(path)
        tasks += [Task(linter, folder, touched) for folder, touched in paths.items()]
    return tasks


def run_linters_layer(evidence: Evidence) -> str:
    said = []
    for task in linter_tasks(evidence):
        name = task.linter.name + (f" in {task.folder}" if task.folder else "")
        evidence.say(f"Running {name}")
        try:
            added = _added(evidence, task)
        except CannotRun as obstacle:
            evidence.not_verified.append(Gap(name, obstacle.message))
            said.append(f"{name}: not run")
        else:
            evidence.findings += capped([_finding(task.linter, diagnostic) for diagnostic in added])
            said.append(f"{name}: {counted(len(added), 'new diagnostic') if added else 'nothing new'}")
    return "; ".join(said)


def _added(evidence: Evidence, task: Task) -> list[Diagnostic]:
    around = (task.folder, *enclosing_folders(task.folder))
    python = next((suite.python for suite in evidence.policy.suites if suite.python and suite.folder in around), "")
    toolchain = on_change = evidence.toolchain(python)
    if task.linter.needs_dependencies and evidence.installed and task.linter.ecosystem in evidence.altered.values():
        installed = [made for made in evidence.installed.values() if made and _has(made, task)]
        if not installed:
            raise CannotRun("not installed beside the changed dependencies", "")
        on_change = installed[0]
    if not _has(on_change, task):
        raise CannotRun("configured, but not installed", "")
    after = _diagnostics(evidence, task, on_change, "change")
    if not after:
        return []
    moved = {file.old_path: file.path for file in evidence.files}
    before = _diagnostics(evidence, task, toolchain, "base")
    known = Counter(_sameness(old._replace(path=moved.get(old.path, old.path))) for old in before)
    changed_lines, added = cache(evidence.changed_lines), []
    # Of several that read the same, the new ones are those on the changed lines.
    for diagnostic in sorted(after, key=lambda found: found.line in changed_lines(found.path)):
        known[_sameness(diagnostic)] -= 1
        added += [diagnostic] if known[_sameness(diagnostic)] < 0 else []
    return sorted(added)


def _sameness(diagnostic: Diagnostic) -> tuple[str, str, str]:
    return diagnostic.path, diagnostic.rule, LINE_NUMBERS.sub("", diagnostic.message)


def _has(toolchain: Toolchain, task: Task) -> bool:
    given = toolchain.surroundings
    modules = (given.root / folder / "node_modules" for folder in (task.folder, *enclosing_folders(task.folder)))
    folders = [*(f"{given.stand_ins.get(place, place)}/.bin" for place in modules), given.variables["PATH"]]
    return bool(shutil.which(task.linter.program, path=":".join(folders)))


def _diagnostics(evidence: Evidence, task: Task, toolchain: Toolchain, side: str) -> list[Diagnostic]:
    snapshot = evidence.base if side == "base" else evidence.snapshot
    files = [f"./{path.removeprefix(f'{task.folder}/')}" for path in task.paths if entry_at(snapshot, path)]
    if not files and task.linter.code == "lint_error" and "{files}" in task.linter.command:
        return []
    command = task.linter.command.replace("{files}", shlex.join(files))
    environment = digest_of([toolchain.environment, task.folder, command])
    same = Run.objects.filter(repository=evidence.repository, snapshot=snapshot, environment=environment, reusable=True)
    earlier = None if evidence.fresh else same.last()
    run = earlier or _run(task, toolchain, evidence.base, snapshot, command, environment)
    evidence.cite(run, side, cached=bool(earlier))
    if run.problem:
        raise CannotRun(f"did not run on the {side}: {run.problem}", "")
    return [Diagnostic(*row) for row in run.results["diagnostics"]]


def _run(task: Task, toolchain: Toolchain, base: str, snapshot: str, command: str, environment: str) -> Run:
    if task.linter.ecosystem == GO:
        toolchain = with_go_cache(toolchain, base, task.folder, FOR_VET)
    script = 'pwd > "$PATCHDIFF_OUT/folder"\n' + with_output_kept(command)
    execution = toolchain.execute(snapshot, script, task.folder)
    folder, output = (execution.files.get(name, b"").decode(errors="replace") for name in ("folder", "said"))
    found = []
    for diagnostic in task.linter.read(COLOURS.sub("", output)):
        path = posixpath.normpath(posixpath.join(task.folder, diagnostic.path.removeprefix(f"{folder.strip()}/")))
        found.append(diagnostic._replace(path=path, message=short(diagnostic.message)))
    problem = execution.stopped or (
        short(execution.log[-300:] or "It failed.") if execution.exit_code and not found else ""
    )
    values = {"environment": environment, "problem": problem, "reusable": not problem}
    return toolchain.record(task.linter.name, snapshot, command, execution, results={"diagnostics": found}, **values)


def _finding(linter: Linter, found: Diagnostic) -> Found:
    message = f"{linter.name}: {found.message}" + (f" [{found.rule}]" if found.rule else "")
    advice = f"Mend it; {linter.name} does not say this of the base."
    details = {"tool": linter.name, "rule": found.rule}
    return Found(
        linter.code, "block" if found.is_error else "note", message, advice, found.path, found.line, details=details
    )
