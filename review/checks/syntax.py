"""Syntax errors that a change adds."""

from patchdiff.edits.text import text_view
from patchdiff.syntax.errors import ParseTimeout, added_errors
from review.checks.finding import Found, Gap, Report

MAX_PER_FILE = 3


def check_syntax(report: Report, path: str, before: bytes, after: bytes) -> None:
    old, new = text_view(before), text_view(after)
    if new is None:
        report.not_verified.append(Gap(f"the syntax of {path}", "it is not a text file"))
        return
    try:
        faults = added_errors(path, old.text if old else "", new.text)
    except ParseTimeout:
        report.not_verified.append(Gap(f"the syntax of {path}", "parsing it took too long"))
        return
    report.findings += [
        Found("syntax_error", "block", f"Syntax error: {fault.message}.", "Mend it and submit again.", path, fault.line)
        for fault in faults[:MAX_PER_FILE]
    ]
