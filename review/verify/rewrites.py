"""The layer of generators and formatters: what each would rewrite is reported, and offered as a transaction."""

import base64
import io
import os
import posixpath
import shlex
import tarfile
from typing import Any

from pathspec import GitIgnoreSpec

from index.resolve.paths import enclosing_folders
from patchdiff.edits.files import SUBMODULE, SYMLINK
from patchdiff.edits.lines import differences
from patchdiff.ledger.snapshots import entry_at, manifest
from patchdiff.wording import counted
from review.checks.finding import Found, Gap
from review.policy.verification import Formatter, Generator
from review.verify.attribution import incomplete
from review.verify.evidence import Evidence
from review.verify.imports import variables_for
from review.verify.results import short
from review.verify.sandbox.workspace import NOT_FOUND, CannotRun
from review.verify.sources import bytes_at, text_at
from review.verify.suite import matching
from review.wording import difference_text, some

# Path to new bytes, or None for a file that is gone.
Rewritten = dict[str, bytes | None]
# What a formatter adds and drops freely.
LAYOUT = b" \t\r'\",;"
FILES = "find . \\( -name node_modules -o -name __pycache__ -o -name .venv \\) -prune -o -type f"
# File times are coarser than a command is quick, hence the pause.
WATCHED = f"""
{FILES} -print0 > "$PATCHDIFF_OUT/before"; touch "$TMPDIR/began"; sleep 0.02
(
%s
) || exit
{FILES} -print0 > "$PATCHDIFF_OUT/after"
{FILES} -cnewer "$TMPDIR/began" -print0 | tar --hard-dereference --null -T - -cf "$PATCHDIFF_OUT/written"
"""


class CommandFailed(CannotRun):
    """The command ran, and said no."""


def due_generators(evidence: Evidence) -> list[Generator]:
    return [one for one in evidence.policy.generators if matching((*one.sources, *one.outputs), evidence.touched)]


def due_formatters(evidence: Evidence) -> list[tuple[Formatter, list[str]]]:
    written = [file.path for file in evidence.files if file.after and file.after.mode not in (SYMLINK, SUBMODULE)]
    return [(one, paths) for one in evidence.policy.formatters if (paths := matching(one.paths, written))]


def run_rewrites_layer(evidence: Evidence) -> str:
    generators, formatters = due_generators(evidence), due_formatters(evidence)
    for generator in generators:
        try:
            _check_generator(evidence, generator)
        except CannotRun as obstacle:
            incomplete(evidence, f"the output of `{generator.command}`", obstacle.message, obstacle.next_action)
    for formatter, paths in formatters:
        try:
            _check_formatter(evidence, formatter, paths)
        except CannotRun as obstacle:
            evidence.not_verified.append(Gap(f"the formatting of {some(paths)}", obstacle.message))
    kinds = {"generator": len(generators), "formatter": len(formatters)}
    return " and ".join(counted(due, kind) for kind, due in kinds.items() if due) + " ran"


def _rewritten(evidence: Evidence, kind: str, command: str, side: str = "change") -> Rewritten:
    evidence.say(f"Running the {kind} on the {side}")
    toolchain, snapshot = evidence.toolchain(), evidence.base if side == "base" else evidence.snapshot
    with toolchain.workspace(snapshot) as workspace:
        # A generator may be part of the project. A formatter is not, and so is spared the question.
        variables = variables_for(toolchain, workspace, snapshot) if kind == "generator" else {}
        execution = workspace.run(toolchain.script(WATCHED % command), variables | {"PATCHDIFF_OUT": workspace.out})
    run = evidence.cite(toolchain.record(kind, snapshot, command, execution), side)
    if execution.exit_code != 0 or not {"before", "after", "written"} <= execution.files.keys():
        why = execution.stopped or f"It exited with {execution.exit_code}.\n{short(run.log[-500:])}"
        is_absent = execution.exit_code in (None, *NOT_FOUND)
        raise (CannotRun if is_absent else CommandFailed)(why, f"Check the {kind}'s command in the policy.")
    before, after = (set(os.fsdecode(execution.files[name]).split("\0")) for name in ("before", "after"))
    found: Rewritten = {path.removeprefix("./"): None for path in before - after}
    with tarfile.open(fileobj=io.BytesIO(execution.files["written"]), mode="r:") as tar:
        plain = (member for member in tar if member.isreg() and not member.issparse())
        found |= {posixpath.normpath(member.name): file.read() for member in plain if (file := tar.extractfile(member))}
    files = manifest(snapshot)
    return {
        path: content
        for path, content in sorted(found.items())
        if (
            content != bytes_at(snapshot, path)
            if path in files
            else content is not None and not _is_ignored(snapshot, path)
        )
    }


def _is_ignored(snapshot: str, path: str) -> bool:
    if path.startswith(("/", "../")):
        return True
    for folder in enclosing_folders(path):
        rules = GitIgnoreSpec.from_lines(text_at(snapshot, posixpath.join(folder, ".gitignore")).splitlines())
        if (verdict := rules.check_file(path.removeprefix(f"{folder}/")).include) is not None:
            return verdict
    return False


def _check_generator(evidence: Evidence, generator: Generator) -> None:
    try:
        stale = _rewritten(evidence, "generator", generator.command)
    except CommandFailed as failed:
        # Only a generator that works on the base can have been broken by the change.
        _rewritten(evidence, "generator", generator.command, "base")
        message = f"`{generator.command}` works on the base, and fails on the change. {failed.message}"
        evidence.findings.append(
            Found("generator_failed", "block", message, "Mend its sources.", subject=generator.command)
        )
        return
    if generator.outputs:
        stale = {path: stale[path] for path in matching(generator.outputs, stale)}
    if stale:
        message = f"`{generator.command}` writes something else to {some(list(stale))}.\n{_diff(evidence, stale)}"
        details = {"fix": _transaction(evidence, f"Run {generator.command}", stale)}
        advice = "Send `details.fix` as a transaction, and submit again."
        found = Found("generated_stale", "block", message, advice, min(stale), None, generator.command, details)
        evidence.findings.append(found)


def _check_formatter(evidence: Evidence, formatter: Formatter, paths: list[str]) -> None:
    command = formatter.command.replace("{files}", shlex.join(f"./{path}" for path in paths))
    for path, content in _rewritten(evidence, "formatter", command).items():
        if path in paths and content is not None:
            current = bytes_at(evidence.snapshot, path)
            formatted, line = on_lines(current, content, evidence.changed_lines(path))
            if formatted != current:
                message = (
                    f"The formatter would write the changed lines otherwise.\n{_diff(evidence, {path: formatted})}"
                )
                details = {"fix": _transaction(evidence, f"Format {path}", {path: formatted})}
                advice = "Send `details.fix` as a transaction."
                evidence.findings.append(Found("unformatted", "note", message, advice, path, line, path, details))


def on_lines(current: bytes, formatted: bytes, lines: set[int]) -> tuple[bytes, int | None]:
    """`current` with only those of the formatter's edits that touch `lines`, and the line of the first."""
    old, new = current.split(b"\n"), formatted.split(b"\n")
    first = None
    for old_start, old_end, new_start, new_end in reversed(_edits(old, new)):
        touched = range(old_start + 1, old_end + 1) or (old_start, old_start + 1)
        if lines.intersection(touched):
            old[old_start:old_end], first = new[new_start:new_end], old_start + 1
    return b"\n".join(old), first


def _edits(old: list[bytes], new: list[bytes]) -> list[tuple[int, int, int, int]]:
    """The differences, in parts that can each be taken without the others."""
    edits: list[tuple[int, int, int, int]] = []
    is_open = False
    for old_start, old_end, new_start, new_end in differences(old, new):
        if is_open:
            # Code moved from the last edit into this one, so taking one alone would lose or double it.
            old_start, _, new_start, _ = edits.pop()
        before, after = old[old_start:old_end], new[new_start:new_end]
        is_open = sorted(b"".join(before).translate(None, LAYOUT)) != sorted(b"".join(after).translate(None, LAYOUT))
        if list(map(_shape, before)) == list(map(_shape, after)):
            edits += [(old_start + n, old_start + n + 1, new_start + n, new_start + n + 1) for n in range(len(before))]
        else:
            edits.append((old_start, old_end, new_start, new_end))
    return edits


def _shape(line: bytes) -> tuple[bytes, bytes]:
    """The same for a line that was only respaced. A new indentation holds for a whole block."""
    return line.removesuffix(line.lstrip()), line.translate(None, LAYOUT)


def _diff(evidence: Evidence, files: Rewritten) -> str:
    shown = list(files.items())[:5]
    texts = ((path, text_at(evidence.snapshot, path), (new or b"").decode(errors="replace")) for path, new in shown)
    return "\n".join(f"{path}\n{difference_text(old, new)}" for path, old, new in texts)


def _transaction(evidence: Evidence, intent: str, files: Rewritten) -> dict[str, Any]:
    operations = []
    for path, content in files.items():
        entry = entry_at(evidence.snapshot, path)
        operation = {
            "op": "delete_file" if content is None else "modify_file" if entry else "create_file",
            "path": path,
        }
        operation |= {"expected_current_hash": entry.blob} if entry else {}
        operations.append(operation | ({} if content is None else {"base64": base64.b64encode(content).decode()}))
    return {"intent": intent[:200], "operations": operations}
