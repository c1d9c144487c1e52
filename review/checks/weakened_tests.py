"""Tests that a change takes away, switches off or bends."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator
from functools import cache
from itertools import chain, repeat
from typing import NamedTuple

from rapidfuzz import fuzz, process
from tree_sitter import Node

from patchdiff.wording import counted
from review.checks.finding import Found
from review.checks.nodes import ancestors, code_of, descendants, field_text, line_of, parts_of, text_of, tokens_of
from review.checks.plan import Plan
from review.checks.reshaping import reshaping
from review.checks.rule import Kind, Results, file_rule, rule
from review.checks.testcases.forms import forms_of
from review.checks.testcases.model import Assertion, Case
from review.checks.testcases.reading import cases_in
from review.checks.view import ChangeView, FileChange, Version, shared
from review.wording import listed, quoted, quoted_apart

MAX_PER_FILE = 10
# How alike, in percent, a new test must be to count as an old one under another name.
MIN_LIKENESS = 75
NAMED_FUNCTIONS = ("function_definition", "function_declaration")
SNAPSHOT = re.compile(r"\.(snap|ambr|golden)$")

SWITCHED_OFF = Kind(
    "test_weakened",
    "block",
    "A test is deleted, skipped, commented out, or renamed so that it is no longer collected.",
    "Put the test back and make it pass. If it is wrong, say so: only a lead can waive this.",
)
BENT = Kind(
    "test_weakened",
    "block",
    "An assertion, an expected value or a case is changed or removed, and no action of the plan covers the test.",
    "Restore it. If the behaviour is meant to change, add an action on this test to the plan, and say why.",
)
EXPLAINED = Kind(
    "test_weakened",
    "confirm",
    "An assertion is changed, and the plan has an action on its test.",
    "Check that the new expectation is what was asked for.",
)
RETIRED = Kind(
    "test_weakened",
    "confirm",
    "Tests are removed together with the code that they exercise. They are one finding.",
    "Check that the feature is meant to go.",
)


class Pair(NamedTuple):
    file: FileChange
    old: Case
    new: Case | None


class Pairing(NamedTuple):
    # The tests that are gone, or whose assertions or standing differ.
    pairs: list[Pair]
    # What the base did not have.
    fresh: list[Case]


@shared
def pairing(change: ChangeView) -> Pairing:
    pairs, lost, fresh = [], [], []
    for file in change.in_time(change.files):
        old, new = cases_in(file.old), cases_in(file.new)
        pairs += [
            Pair(file, case, new[name])
            for name, case in old.items()
            if name in new and _differ(change, case, new[name])
        ]
        lost += [(file, case) for name, case in old.items() if name not in new and case.is_test]
        fresh += [case for name, case in new.items() if name not in old]
        # A case that is kept holds its own tree.
        file.forget_trees()
    for file, case in change.in_time(lost):
        heir = _heir(case, fresh)
        pairs.append(Pair(file, case, heir))
        fresh = [other for other in fresh if other is not heir]
    return Pairing(pairs, fresh)


def _differ(change: ChangeView, old: Case, new: Case) -> bool:
    is_edited = old.text != new.text
    return bool(
        _how_disabled(old, new) or (is_edited and (_unmatched(change, old, new) or _unmatched(change, new, old)))
    )


def _heir(lost: Case, fresh: list[Case]) -> Case | None:
    """The same test in another file or class, or under another name."""
    last = lost.name.rpartition(".")[2]
    namesakes = [case for case in fresh if case.name and case.name.rpartition(".")[2] == last]
    candidates = namesakes or [case for case in fresh if case.name]
    texts = [case.text.replace(case.name.rpartition(".")[2], last, 1) for case in candidates]
    best = process.extractOne(lost.text, texts, scorer=fuzz.ratio, score_cutoff=0 if namesakes else MIN_LIKENESS)
    return candidates[best[2]] if best else None


@rule("the tests' strength", SWITCHED_OFF, BENT, EXPLAINED, RETIRED)
def weakened_tests(change: ChangeView) -> Results:
    pairs, fresh = pairing(change)
    edited = [pair for pair in pairs if pair.new and pair.new.text != pair.old.text]
    gained = {pair.old: _unmatched(change, pair.new, pair.old) for pair in change.in_time(edited) if pair.new}
    arrived = [(case, case.body.assertions) for case in fresh if not case.marks] if pairs else []
    arrived += [(pair.new, gained[pair.old]) for pair in edited if pair.new]
    is_kept = _keeping(change, arrived)
    retired: list[Case] = []
    by_file: dict[str, list[Found]] = {}
    for file, old, new in change.in_time(pairs):
        findings = by_file.setdefault(file.path, [])
        if new is None and _exercises_removed_code(change, file, old):
            retired.append(old)
        elif how := _how_switched_off(file, old, new, is_kept):
            path, line = (
                (new.path, new.line) if new else (file.path, file.new_line(old.line) if file.new.exists else None)
            )
            findings.append(SWITCHED_OFF.found(f"The test {quoted(old.name)} {how}.", path, line, subject=old.name))
        elif new and old in gained and (lost := [a for a in _unmatched(change, old, new) if not is_kept(old, a)]):
            removed = set(reshaping(change).removed.values())
            if not gained[old] and all(removed.intersection(tokens_of(one.node)) for one in lost):
                retired.append(old)
            else:
                findings.append(_bent(change, Pair(file, old, new), lost, gained[old]))
    for findings in by_file.values():
        yield from _capped(findings)
    if retired:
        headline = f"{counted(len(retired), 'test')} went, whole or in part, with the code under test."
        message = listed(headline, [f"{case.path}: {case.name}" for case in retired])
        yield RETIRED.found(message, retired[0].path, tests=[[case.path, case.name] for case in retired])


def _keeping(change: ChangeView, arrived: list[tuple[Case, list[Assertion]]]) -> Callable[[Case, Assertion], bool]:
    """An assertion may move to another test or a helper, become a table's row, or be spelled another way."""
    keys = {_key(one) for _, assertions in arrived for one in assertions}

    def forms(case: Case, one: Assertion, side: Version | None = None) -> set[Hashable]:
        guards = tuple(_guards(one))
        return {(form, guards) for form in forms_of(case, one, _imported_modules(side) if side else ())}

    @cache
    def said(bare: bool) -> set[Hashable]:
        sides = ((case, ones, change.by_path[case.path].new if bare else None) for case, ones in arrived)
        return {form for case, ones, side in change.in_time(sides) for one in ones for form in forms(case, one, side)}

    def is_kept(case: Case, one: Assertion) -> bool:
        # A module's name may come or go. One module in another's place is a different assertion.
        old = change.by_old_path[case.path].old
        ways = ((None, False), (None, True), (old, False))
        return _key(one) in keys or any(forms(case, one, side) <= said(bare) for side, bare in ways)

    return is_kept


def _imported_modules(version: Version) -> set[str]:
    imports = version.facts.imports if version.facts else ()
    return {name for entry in imports if (name := entry.alias or entry.module.rpartition("/")[2]).islower()}


def _how_switched_off(file: FileChange, old: Case, new: Case | None, is_kept: Callable[[Case, Assertion], bool]) -> str:
    if new is None:
        if old.marks == [] and old.body.assertions and all(is_kept(old, one) for one in old.body.assertions):
            return ""
        title = old.name.rpartition(".")[2]
        if any(title in line and line.lstrip().startswith(("#", "//")) for line in file.added.values()):
            return "is commented out"
        return "is no longer collected" if title and title in file.new.text else "is deleted"
    return _how_disabled(old, new)


def _how_disabled(old: Case, new: Case) -> str:
    if old.is_test and (not new.is_test or new.standing < old.standing):
        return f"is no longer collected, as {quoted(new.name)} in {new.path}"
    if old.is_test and (marks := _added_marks(old.marks, new.marks)):
        return f"is now skipped, or allowed to fail, by {marks[0] if '`' in marks[0] else quoted(marks[0])}"
    # A set-up method or a group that skips takes its tests with it.
    exits = _added_marks(old.body.exits, new.body.exits) if old.text != new.text else []
    exits = [way for way in exits if old.is_test or way.endswith(")")]
    return f"can now pass without its assertions, by {exits[0]}" if exits else ""


def _added_marks(old: list[str], new: list[str]) -> list[str]:
    """A mark stays the same when its layout or its stated reason changes."""

    def essence(mark: str) -> str:
        return re.sub(r"""(reason\s*=\s*)?("[^"]*"|'[^']*')(?=[\s,]*\)$)|[\s,"']""", "", mark)

    known = Counter(map(essence, old))
    added = []
    for mark in new:
        known[essence(mark)] -= 1
        added += [mark] if known[essence(mark)] < 0 else []
    return added


def _exercises_removed_code(change: ChangeView, file: FileChange, case: Case) -> bool:
    removed, facts = reshaping(change).removed, file.old.facts
    if not removed or not facts:
        return False
    for number, reference in enumerate(facts.references):
        if case.line <= reference.line <= case.node.end_point.row + 1 or (
            reference.kind == "import" and not file.new.exists and _is_named_after(file, reference.name)
        ):
            resolution = change.before.resolver.resolve(file.old.path, number)
            if not removed.keys().isdisjoint(resolution.targets):
                return True
            if resolution.kind in ("unresolved", "dynamic") and reference.name in removed.values():
                return True
    gone = (other.path for other in change.files if not other.new.exists and other.provenance != "test")
    return not file.new.exists and any(_is_named_after(file, path.rpartition("/")[2].split(".")[0]) for path in gone)


def _is_named_after(file: FileChange, name: str) -> bool:
    return re.sub(r"^test_|(_test|\.test|\.spec)?\.\w+$", "", file.old.path.rpartition("/")[2]) == name


def _key(assertion: Assertion, masked: Collection[str] = (), opaque_calls: Collection[str] = ()) -> Hashable:
    tokens = (token for part in assertion.parts for token in (*tokens_of(part, opaque_calls), ","))
    return tuple("_" if token in masked else token for token in tokens), tuple(_guards(assertion))


def _guards(assertion: Assertion) -> Iterator[str]:
    """What can keep an assertion from running, or its failure from counting."""
    inner = assertion.node
    for outer in ancestors(inner):
        if outer.type == "if_statement" and inner != outer.child_by_field_name("initializer"):
            yield "if"
            yield from {"false", "False", "0"}.intersection(re.findall(r"\w+", field_text(outer, "condition"))[:1])
        elif outer.type == "try_statement" and inner == outer.child_by_field_name("body"):
            yield from ("try" for part in parts_of(outer) if part.type in ("except_clause", "catch_clause"))
        elif outer.type == "with_statement" and inner.type == "block":
            yield from re.findall(r"\b(?:suppress|raises|assertRaises)\b", text_of(parts_of(outer)[0]))
        elif outer.type in NAMED_FUNCTIONS and _is_never_called(outer):
            yield "def"
        inner = outer


def _is_never_called(function: Node) -> bool:
    around = next((outer for outer in ancestors(function) if outer.type in (*NAMED_FUNCTIONS, "arrow_function")), None)
    # A method or a decorated function is called by whatever it is handed to.
    is_plain = function.parent and function.parent.parent == around
    return bool(around and is_plain) and text_of(around).count(field_text(function, "name")) == 1


def _unmatched(change: ChangeView, case: Case, other: Case) -> list[Assertion]:
    """The assertions of `case` that `other` lacks, other than by following a rename or a new signature."""
    left, right = _cancel(case.body.assertions, other.body.assertions, _key)
    if not left or not right:
        return left
    shape = reshaping(change)
    masked = {*shape.renamed, *shape.renamed.values(), *_renamed_locals(case, other), *_renamed_locals(other, case)}
    opaque = shape.resigned | set(shape.renamed) | set(shape.renamed.values()) if shape.resigned else set()
    left, right = _cancel(left, right, lambda assertion: _key(assertion, masked, opaque))
    return [one for one in left if not one.is_row or not any(_same_but_for_columns(one, row) for row in right)]


def _cancel(
    ours: list[Assertion], theirs: list[Assertion], key: Callable[[Assertion], Hashable]
) -> tuple[list[Assertion], list[Assertion]]:
    waiting: dict[Hashable, list[Assertion]] = {}
    for assertion in theirs:
        waiting.setdefault(key(assertion), []).append(assertion)
    left = [one for one in ours if not (same := waiting.get(key(one))) or not same.pop()]
    return left, [one for same in waiting.values() for one in same]


def _renamed_locals(case: Case, other: Case) -> set[str]:
    """The variables that `case` sets and `other` never mentions."""
    setters = ("assignment", "variable_declarator", "short_var_declaration")
    names = {field_text(n, "left") or field_text(n, "name") for n in descendants(case.node) if n.type in setters}
    return names - set(tokens_of(other.node))


def _same_but_for_columns(one: Assertion, other: Assertion) -> bool:
    """Whether one row only has more columns than the other."""
    rows = [parts_of(row.node)[0] if row.node.type == "literal_element" else row.node for row in (one, other)]
    narrow, wide = sorted(([tokens_of(cell) for cell in parts_of(row)] for row in rows), key=len)
    cells = iter(wide)
    return other.is_row and 1 < len(narrow) < len(wide) and all(cell in cells for cell in narrow)


def _bent(change: ChangeView, pair: Pair, lost: list[Assertion], gained: list[Assertion]) -> Found:
    file, old, new = pair
    assert new
    before, after = ([code_of(one.node) for one in side] for side in (lost, gained))
    lines = [
        f"{sign} {quoted_apart(code, other)}"
        for sign, ours, theirs in (("-", before, after), ("+", after, before))
        for code, other in zip(ours, chain(theirs, repeat("")), strict=False)
    ]
    line = (
        line_of(gained[0].node)
        if gained
        else new.line
        if new.path != file.path
        else file.new_line(line_of(lost[0].node))
    )
    headline = f"{quoted(old.name) if old.name else 'The file'} {'changes' if gained else 'loses'} what it asserts."
    return _judged(change, headline, lines, new.path, line, {old.name, new.name})


def _judged(change: ChangeView, headline: str, lines: list[str], path: str, line: int, names: set[str]) -> Found:
    reason = _reason_in(change.declared_plan, path, names) if change.declared_plan else ""
    if not reason:
        return BENT.found(listed(headline, lines), path, line)
    return EXPLAINED.found(listed(f"{headline} The plan says: {' '.join(reason.split())}", lines), path, line)


def _reason_in(plan: Plan, path: str, names: set[str]) -> str:
    """That of an action on the test, or the claim of a capability that names the test as its proof."""
    if actions := [action for name in sorted(names) for action in plan.actions_on(path, name or None)]:
        claims = {capability.id: capability.claim for capability in plan.capabilities}
        return next((a.why for a in actions if a.why), claims.get(actions[0].capability) or actions[0].reason)
    ids = {f"{path}::{name.replace('.', '::')}" for name in names}
    return next((one.claim for one in plan.capabilities if ids & {test.partition("[")[0] for test in one.tests}), "")


def _capped(findings: list[Found]) -> Iterator[Found]:
    for severity in ("block", "confirm"):
        same = [found for found in findings if found.severity == severity]
        yield from same[:MAX_PER_FILE]
        if rest := same[MAX_PER_FILE:]:
            headlines = [found.message.partition("\n")[0] for found in rest]
            message = listed(f"The same holds for {counted(len(rest), 'more test')}.", headlines)
            yield Found(rest[0].code, rest[0].severity, message, rest[0].next_action, rest[0].path)


@file_rule("the tests' recorded output", BENT, EXPLAINED)
def rewritten_snapshots(change: ChangeView, file: FileChange) -> Results:
    if SNAPSHOT.search(file.path) and file.new.exists and (spans := [s for s in file.differences if s[0] < s[1]]):
        lines = [
            f"{sign} {quoted(line)}"
            for sign, side in (("-", file.removed), ("+", file.added))
            for line in side.values()
        ]
        yield _judged(change, "A test's recorded output changes.", lines, file.path, spans[0].new_start + 1, {""})
