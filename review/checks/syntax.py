"""Syntax errors that a change adds."""

from patchdiff.syntax.errors import added_errors
from review.checks.finding import Gap
from review.checks.rule import Kind, Results, file_rule
from review.checks.view import ChangeView, FileChange

MAX_PER_FILE = 3
SYNTAX_ERROR = Kind("syntax_error", "block", "A file has a syntax error that it did not have.", "Mend it.")


@file_rule("the syntax", SYNTAX_ERROR)
def syntax(change: ChangeView, file: FileChange) -> Results:
    if not file.new.is_file or not file.new.language:
        return
    if file.new.view is None:
        yield Gap(f"the syntax of {file.path}", "it is not a text file")
        return
    before = file.old.text if file.old.language == file.new.language else ""
    for fault in added_errors(file.path, before, file.new.text)[:MAX_PER_FILE]:
        yield SYNTAX_ERROR.found(f"Syntax error: {fault.message}.", file.path, fault.line)
