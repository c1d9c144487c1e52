"""Syntax errors that a change adds."""

import re

from patchdiff.syntax.data_errors import DATA_ERRORS
from patchdiff.syntax.errors import added_errors
from patchdiff.syntax.grammars import format_of
from review.checks.finding import Gap
from review.checks.rule import Kind, Results, file_rule
from review.checks.view import ChangeView, FileChange, Version

MAX_PER_FILE = 3
TEMPLATE = re.compile(r"(?<!\$)\{\{|\{%|<%")
SAMPLES = re.compile(r"(^|/)(_*(test-?_?data|fixtures?|samples?|templates?)_*)/|invalid|broken|malformed")
SYNTAX_ERROR = Kind("syntax_error", "block", "A file has a syntax error that it did not have.", "Mend it.")


@file_rule("the syntax", SYNTAX_ERROR)
def syntax(change: ChangeView, file: FileChange) -> Results:
    if not file.new.is_file or not (file.new.language or _is_read_as_data(file)):
        return
    if file.new.view is None:
        yield Gap(f"the syntax of {file.path}", "it is not a text file")
        return
    before = file.old.text if _grammar(file.old) == _grammar(file.new) else ""
    for fault in added_errors(file.path, before, file.new.text)[:MAX_PER_FILE]:
        yield SYNTAX_ERROR.found(f"Syntax error: {fault.message}.", file.path, fault.line)


def _grammar(version: Version) -> str | None:
    return version.language or format_of(version.path)


def _is_read_as_data(file: FileChange) -> bool:
    """JSON, YAML and TOML. A test's sample may be broken on purpose, and a template is whole only when filled in."""
    if format_of(file.path) not in DATA_ERRORS or file.provenance == "test" or not file.new.text.strip():
        return False
    return not TEMPLATE.search(file.new.text) and not SAMPLES.search(file.path)
