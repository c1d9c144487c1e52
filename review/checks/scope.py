"""Too much and too little: a change against its size limits and its declared plan."""

import posixpath
import re
from collections.abc import Iterator

from index.languages.facts import FUNCTION_KINDS, Definition
from patchdiff.edits.files import File
from patchdiff.edits.text import split_lines, to_lf
from patchdiff.syntax.errors import added_errors
from patchdiff.wording import counted
from review.checks.manifests import manifest_kind
from review.checks.plan import Action, Plan
from review.checks.rule import Kind, Results, rule
from review.checks.view import ChangedDefinition, ChangeView, FileChange, shared
from review.wording import listed, named

FIX = "revert_outside_plan"
MAX_FINDINGS = 10
# A name that more files than this mention is taken to be in use.
MAX_MENTIONING = 8

TOO_LARGE = Kind(
    "diff_too_large",
    "confirm",
    "The hand-written part of the diff has more lines or files than the policy allows.",
    "Split it into changes that can each be reviewed.",
)
OUTSIDE = Kind(
    "outside_plan",
    "confirm",
    "A file or symbol is changed that no action of the declared plan covers.",
    f"Revert it with the fix `{FIX}`, or add it to the plan.",
)
NOT_DONE = Kind(
    "capability_without_hunk",
    "confirm",
    "Nothing in the diff serves one of the plan's capabilities.",
    "Build it, or move it to `not_doing`.",
)
UNUSED = Kind(
    "unused_symbol",
    "note",
    "A new or changed function has no caller and no test.",
    "Call it or test it, or leave it out.",
)


@rule("the diff's size", TOO_LARGE)
def size(change: ChangeView) -> Results:
    # Deleted files have a rule of their own.
    written = [file for file in change.in_time(change.files) if file.new.exists and file.is_written_by_hand]
    # Nor does anyone read a test's data line by line.
    written = [file for file in written if file.new.language or file.provenance != "test"]
    sizes = {file.path: lines for file in change.in_time(written) if (lines := len(file.added) + len(file.removed))}
    lines, policy = sum(sizes.values()), change.policy
    if lines > policy.max_diff_lines or len(sizes) > policy.max_diff_files:
        headline = (
            f"The diff has {counted(lines, 'line')} in {counted(len(sizes), 'file')}; "
            f"the limits are {policy.max_diff_lines:,} and {policy.max_diff_files:,}."
        )
        largest = sorted(sizes, key=lambda path: -sizes[path])
        yield TOO_LARGE.found(listed(headline, [f"{path}: {sizes[path]:,}" for path in largest], 5))


def actions_for(plan: Plan, *paths: str) -> list[Action]:
    """With what the plan implies: the files of its capabilities' tests, and the lock file beside a manifest."""
    tests = [Action(test.partition("::")[0]) for capability in plan.capabilities for test in capability.tests]
    found = [action for action in (*plan.actions, *tests) if any(map(action.covers_path, paths))]
    if not found and (kind := manifest_kind(paths[0])) and kind.is_lock:
        folder = posixpath.dirname(paths[0])
        return [Action(paths[0]) for a in plan.actions if manifest_kind(a.path) and a.path.startswith(folder)]
    return found


@shared
def outside(change: ChangeView) -> dict[FileChange, list[ChangedDefinition]]:
    """Each file with its unplanned definitions, or with none if the whole file is unplanned."""
    plan = change.declared_plan
    if not plan or not plan.actions:
        return {}
    found: dict[FileChange, list[ChangedDefinition]] = {}
    planned_words: set[str] = set()
    for file in change.in_time(change.files):
        if not (actions := actions_for(plan, file.path, file.old.path)):
            found[file] = []
            continue
        if file.old.exists and file.new.exists and (strays := list(_strays(file, actions))):
            found[file] = strays
        spans = [(stray.new.start_line, stray.new.end_line) for stray in found.get(file, ()) if stray.new]
        planned = (line for at, line in file.added.items() if not any(first <= at <= last for first, last in spans))
        planned_words.update(word for line in planned for word in re.findall(r"\w+", line))
    # A new helper that planned code uses is part of that code.
    kept = {file: [s for s in strays if s.old or s.either.name not in planned_words] for file, strays in found.items()}
    return {file: strays for file, strays in kept.items() if strays or not found[file]}


def _strays(file: FileChange, actions: list[Action]) -> Iterator[ChangedDefinition]:
    """The outermost changed definitions that neither are planned nor hold a planned one."""

    def is_planned(definition: Definition) -> bool:
        return any(action.covers_symbol(definition.qualified) for action in actions)

    planned = {found.qualified for found in (*file.old.definitions, *file.new.definitions) if is_planned(found)}
    # What stands where a planned definition stood is that definition, renamed.
    vacated = {
        file.new_line(gone.old.line) for gone in file.definitions if gone.old and not gone.new and is_planned(gone.old)
    }
    outer: list[str] = []
    for changed in sorted(file.definitions, key=lambda changed: len(changed.either.qualified)):
        name = changed.either.qualified
        holds_planned = any(other.startswith(f"{name}.") for other in planned) and changed.either.kind != "struct"
        if name in planned or holds_planned or any(name.startswith(f"{other}.") for other in outer):
            continue
        side = file.new if changed.new else file.old
        # Such as an attribute that a planned method sets.
        around = (d for d in side.definitions[1:] if d.start_line <= changed.either.line <= d.end_line)
        if any(map(is_planned, around)):
            continue
        outer += [name] if changed.either.kind != "struct" else []
        if changed.old or changed.either.line not in vacated:
            yield changed


@rule("the change against its plan", OUTSIDE)
def outside_plan(change: ChangeView) -> Results:
    files = list(outside(change).items())
    for file, strays in files[:MAX_FINDINGS]:
        if not strays:
            yield OUTSIDE.found(
                f"The plan has no action on {file.path}.", file.path, min(file.added, default=None), named_fix=FIX
            )
            continue
        names = [stray.either.qualified for stray in strays]
        line = strays[0].new.line if strays[0].new else file.new_line(strays[0].either.line)
        message = f"The plan has no action on {named(names)}."
        yield OUTSIDE.found(message, file.path, line, symbols=names, named_fix=FIX)
    if rest := [file.path for file, _ in files[MAX_FINDINGS:]]:
        yield OUTSIDE.found(listed(f"The same holds for {counted(len(rest), 'more file')}.", rest), named_fix=FIX)


def revert_outside_plan(change: ChangeView) -> dict[str, File | None]:
    files: dict[str, File | None] = {}
    for file, strays in outside(change).items():
        if strays and file.old.view and file.new.view:
            text = _without(file, strays)
            if not added_errors(file.path, file.new.text, to_lf(text)):
                files[file.path] = File(file.new.view.encode(text), file.new.mode)
        elif file.old.is_file or not file.old.exists:
            files.setdefault(file.path, None)
            files[file.old.path] = File(file.old.content, file.old.mode) if file.old.exists else None
    return files


def _without(file: FileChange, strays: list[ChangedDefinition]) -> str:
    old, new = (split_lines(side.view.stored if side.view else "") for side in (file.old, file.new))
    edits = []
    for stray in strays:
        before, after = stray.old, stray.new
        if before and after:
            edits.append((after.start_line - 1, after.end_line, before.start_line - 1, before.end_line))
        elif after:
            edits.append((*_with_margin(after, file.added), 0, 0))
        elif before:
            first, last = _with_margin(before, file.removed)
            at = _place_for(file, first)
            edits.append((at, at, first, last))
    limit, taken = len(new), len(old)
    for start, end, first, last in sorted(edits, reverse=True):
        # Neighbours share the blank lines between them.
        last = min(last, taken) if first < taken else last
        new[start : min(end, limit)] = old[first:last]
        limit, taken = start, first if last else taken
    return "".join([line if line.endswith("\n") else f"{line}\n" for line in new[:-1]] + new[-1:])


def _place_for(file: FileChange, old_index: int) -> int:
    """Where a removed line goes back: after whatever replaced the lines above it."""
    span = next((span for span in reversed(file.differences) if span.old_start <= old_index), None)
    if span is None or span.old_start == old_index:
        return span.new_start if span else old_index
    return span.new_end + max(old_index - span.old_end, 0)


def _with_margin(definition: Definition, changed: dict[int, str]) -> tuple[int, int]:
    """Its lines as a slice, with the comments and blank lines that came or went with it."""
    first, last = definition.start_line - 1, definition.end_line
    while changed.get(first, "").lstrip().startswith(("#", "//", "/*", "*")):
        first -= 1
    top = first
    while not changed.get(first, "kept").strip():
        first -= 1
    while top == first and not changed.get(last + 1, "kept").strip():
        last += 1
    return first, last


@rule("the plan's capabilities", NOT_DONE)
def capabilities(change: ChangeView) -> Results:
    if not (plan := change.declared_plan) or not (plan.actions or change.tagged):
        return
    for capability in plan.capabilities:
        # An action that names no capability may serve any.
        actions = [action for action in plan.actions if action.capability in (capability.id, "")]
        actions = actions or [Action(test.partition("::")[0]) for test in capability.tests]
        is_served = any(_is_carried_out(action, file) for action in actions for file in change.files)
        if not is_served and capability.id not in change.tagged:
            message = f"No hunk serves {capability.id}: {capability.claim}"
            yield NOT_DONE.found(message, subject=capability.id, capability=capability.id)


def _is_carried_out(action: Action, file: FileChange) -> bool:
    if not action.covers_path(file.path) and not action.covers_path(file.old.path):
        return False
    sides = ((file.old, file.removed), (file.new, file.added))
    if not any(action.covers_symbol(found.qualified) for side, _ in sides for found in side.definitions[1:]):
        # The index cannot place the symbol, as with a test's title or a key of a data file.
        return True
    return not action.symbol or any(
        action.covers_symbol(side.definitions[side.definition_at(line)].qualified)
        for side, lines in sides
        for line in (lines if side.definitions else ())
    )


@rule("callers and tests of what changed", UNUSED)
def unused(change: ChangeView) -> Results:
    by_path: dict[str, list[Definition]] = {}
    for changed in change.in_time(change.definitions):
        if changed.new and changed.file.provenance == "hand-written" and _is_unused(change, changed):
            by_path.setdefault(changed.file.path, []).append(changed.new)
    for path, found in by_path.items():
        names = named([definition.qualified for definition in found])
        yield UNUSED.found(f"Nothing calls or tests {names}.", path, found[0].line)


def _is_unused(change: ChangeView, changed: ChangedDefinition) -> bool:
    definition, symbol, resolver = changed.either, changed.new_symbol, change.after.resolver
    # A framework or the language calls these.
    is_called_back = definition.decorators or re.fullmatch(r"__\w+__|main|init|constructor|default", definition.name)
    if not symbol or definition.kind not in FUNCTION_KINDS or is_called_back:
        return False
    if change.count_mentioning(definition.name) > MAX_MENTIONING:
        return False
    owner = resolver.owner(symbol)
    if owner and resolver.definition(owner).bases:
        return False
    return all((use.path, use.reference.within) == symbol for use in resolver.references(symbol))
