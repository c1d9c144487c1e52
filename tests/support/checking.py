"""Tables of examples for rules. A row is a base, edits to it, and the findings; a harmless twin expects none.

    test_syntax = table("syntax", BASE, {
        "open bracket": ({"a.py": ("dig()", "dig(")}, "syntax_error block a.py:3"),
        "sound edit": ({"a.py": ("dig()", "dig(1)")}, ""),
    })

An edit is the file's new text or bytes, None to delete it, an (old, new) pair or a list of pairs, or `Moved`.
Findings are parted by ";". Each is a code, a severity, and optionally a path, a line and, after " ~ ", words of its
message. A third item holds more for `view_of`: `plan`, `policy`, `answers`, or `base` for further files.
"""

import textwrap
from typing import NamedTuple

import msgspec
import pytest

from review.checks.memory import view_between
from review.checks.plan import Plan
from review.checks.registry import rules_of
from review.checks.run import run_rules
from review.policy import policy_from
from tests.support.resolving import files_of


class Moved(NamedTuple):
    """The file comes from `source`, with an edit or as it was."""

    source: str
    edit: object = ()


def _contents(files):
    files = files_of(files) if isinstance(files, str) else files
    return {path: text if isinstance(text, bytes) else text.encode() for path, text in files.items()}


def _edited(content, edit):
    if isinstance(edit, bytes):
        return edit
    if isinstance(edit, str):
        return (textwrap.dedent(edit[1:]).rstrip(" ") if edit.startswith("\n") else edit).encode()
    for old, new in [edit] if edit and isinstance(edit, tuple) else edit:
        assert old.encode() in content, f"{old!r} is not in the file"
        content = content.replace(old.encode(), new.encode(), 1)
    return content


def view_of(files, edits, *, base=None, plan=None, policy=None, **more):
    old = _contents(files) | _contents(base or {})
    new, sources = dict(old), {}
    for path, edit in edits.items():
        if edit is None:
            del new[path]
        elif isinstance(edit, Moved):
            sources[path] = edit.source
            new[path] = _edited(new.pop(edit.source), edit.edit)
        else:
            new[path] = _edited(old.get(path), edit)
    plan = msgspec.convert(plan, Plan) if isinstance(plan, dict) else plan
    return view_between(old, new, sources, plan=plan, policy=policy_from(policy or {}), **more)


def findings_of(module, view):
    rules = rules_of(module)
    checked = run_rules(view, rules, passing=(Exception,))
    declared = {kind[:2] for rule in rules for kind in rule.kinds}
    assert {(found.code, found.severity) for found in checked.findings} <= declared
    return checked.findings


def assert_findings(findings, expected):
    left = list(findings)
    shown = "\n".join(f"{found.code} {found.severity} {found.path}:{found.line} {found.message}" for found in left)
    for claim in filter(None, map(str.strip, expected.split(";"))):
        match = next((found for found in left if _fits(found, claim)), None)
        assert match, f"No {claim} among:\n{shown}"
        left.remove(match)
    assert not left, f"More than {expected!r}:\n{shown}"


def _fits(found, claim):
    head, _, words = claim.partition(" ~ ")
    code, severity, *place = head.split()
    at_place = not place or place[0] in (found.path, f"{found.path}:{found.line}")
    return (code, severity) == (found.code, found.severity) and at_place and words in found.message


def table(module, files, rows):
    """A test of the rules in review.checks.`module`, with one case for each row."""

    @pytest.mark.parametrize("name", rows)
    def test(name):
        edits, expected, *options = rows[name]
        assert_findings(findings_of(module, view_of(files, edits, **dict(*options))), expected)

    return test
