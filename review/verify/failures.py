"""A failing test, explained for the agent that must mend it."""

import re
from dataclasses import replace
from typing import Any

from patchdiff.canonical import storable
from patchdiff.ledger.snapshots import manifest
from review.checks.finding import Found
from review.verify.attribution import MEND
from review.verify.causes import ENVIRONMENT, IMPLEMENTATION, VERIFIER
from review.verify.evidence import Evidence
from review.verify.results import Frame, Result
from review.verify.sources import is_test_file, text_at

OBSTACLE = re.compile(
    r"Network is unreachable|Connection refused|Name or service not known|Temporary failure in name resolution"
    r"|No space left on device|Read-only file system|\b(ECONNREFUSED|ENOTFOUND|ENETUNREACH|EAI_AGAIN|ENOSPC|EROFS)\b"
    r"|module lookup disabled",
    re.IGNORECASE,
)
ABSENT_PACKAGE = re.compile(r"(?:No module named|Cannot find (?:module|package)) '(?:@[\w-]+/)?([\w-]+)")
SLIP = re.compile(r"\b(NameError|UnboundLocalError|ReferenceError|SyntaxError)\b|declared and not used|and not used")
# The kernel refuses these to the test itself, which then fails without a word of the limit.
LIMITS = {
    "memory_mb": (re.compile(r"\bMemoryError\b|out of memory|Cannot allocate memory|\bENOMEM\b"), "MiB of memory"),
    "disk_mb": (re.compile(r"No space left on device|\bENOSPC\b", re.IGNORECASE), "MiB of disk"),
    "file_mb": (re.compile(r"File too large|\bEFBIG\b", re.IGNORECASE), "MiB in one file"),
    "processes": (re.compile(r"Resource temporarily unavailable|start new thread|\bEAGAIN\b", re.I), "processes"),
}
ADVICE = {
    IMPLEMENTATION: MEND,
    VERIFIER: "The test itself is at fault. Mend it without weakening it, and submit again.",
    ENVIRONMENT: "The sandbox lacks something that this needs. Do without it, or ask a lead to provide it in policy.",
}


def explained(evidence: Evidence, found: Found, result: Result, ran: dict[str, set[int]], run: int) -> Found:
    """`ran` has the lines that the test is known to have run."""
    cause = cause_of(evidence, result.message, result)
    details: dict[str, Any] = {
        "cause": cause,
        "test": found.subject,
        "assertion": _source(evidence, result.path, result.line) if result.line else None,
        "expected": result.expected,
        "actual": result.actual,
        "frame": _nearest_frame(evidence, result, ran),
        "log_url": f"/api/v1/runs/{run}/log",
    }
    return replace(found, details=details, next_action=_limit_met(evidence, result) + ADVICE[cause])


def _limit_met(evidence: Evidence, result: Result) -> str:
    for name, (sign, unit) in LIMITS.items():
        if not result.actual and sign.search(result.message):
            return f"A run may use {getattr(evidence.policy, name)} {unit} (`{name}` in the policy). "
    return ""


def cause_of(evidence: Evidence, message: str, result: Result | None = None) -> str:
    if not (result and result.actual) and OBSTACLE.search(message):
        return ENVIRONMENT
    if absent := ABSENT_PACKAGE.search(message):
        paths = [*manifest(evidence.base), *evidence.touched]
        is_own = any(absent[1] == part.partition(".")[0] for path in paths for part in path.split("/"))
        return IMPLEMENTATION if is_own else ENVIRONMENT
    place = result and (result.frames[-1].path if result.frames else result.path)
    is_in_own_test = place and is_test_file(place) and place in evidence.touched
    is_slip = SLIP.search(message) or re.match(r"fixture '.*' not found", message)
    return VERIFIER if is_in_own_test and is_slip else IMPLEMENTATION


def _source(evidence: Evidence, path: str, line: int) -> str:
    """The line, with those that close its brackets."""
    text = ""
    for following in text_at(evidence.snapshot, path).split("\n")[line - 1 : line + 9]:
        text += f" {following.strip()}"
        if sum(map(text.count, "([")) <= sum(map(text.count, ")]")):
            break
    return storable(text.strip()[:300])


def _nearest_frame(evidence: Evidence, result: Result, ran: dict[str, set[int]]) -> dict[str, Any] | None:
    """The innermost frame in the changed code; or, where that had returned, the first changed line that ran."""
    stack = [frame for frame in reversed(result.frames) if frame.path in evidence.touched]
    changed = {path: evidence.changed_lines(path) for path in {f.path for f in stack} | (ran.keys() & evidence.touched)}
    candidates = [(frame, "stack") for frame in stack]
    candidates += [
        (Frame(path, min(hit)), "coverage") for path in sorted(changed) if (hit := changed[path] & ran.get(path, set()))
    ]
    if not candidates:
        return None
    frame, via = min(
        candidates, key=lambda pair: (is_test_file(pair[0].path), pair[0].line not in changed[pair[0].path])
    )
    return frame._asdict() | {"source": _source(evidence, frame.path, frame.line), "via": via}
