"""A rule is a pure function of a change that yields findings of the kinds which it declares."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from review.checks.finding import Found, Gap, Severity
from review.checks.view import ChangeView, FileChange

Results = Iterable[Found | Gap]
# In a larger change, each rule parses the files that it needs by itself.
MAX_FILES_KEPT_PARSED = 100


class Kind(NamedTuple):
    code: str
    severity: Severity
    # When it is reported, as one sentence for the list in the docs.
    meaning: str
    next_action: str

    def found(
        self,
        message: str,
        path: str = "",
        line: int | None = None,
        *,
        subject: str = "",
        next_action: str = "",
        **details: Any,
    ) -> Found:
        return Found(self.code, self.severity, message, next_action or self.next_action, path, line, subject, details)


class Rule(NamedTuple):
    # Completes "Not verified: …", such as "the syntax".
    what: str
    kinds: tuple[Kind, ...]
    # The pieces of its work, each with its file or "". A piece that breaks down costs only itself.
    steps: Callable[[ChangeView], Iterable[tuple[str, Callable[[], Results]]]]


def rule(what: str, *kinds: Kind) -> Callable[[Callable[[ChangeView], Results]], Rule]:
    return lambda check: Rule(what, kinds, lambda change: [("", partial(check, change))])


def file_rule(what: str, *kinds: Kind) -> Callable[[Callable[[ChangeView, FileChange], Results]], Rule]:
    """For a rule that judges each changed file by itself."""
    return lambda check: Rule(
        what, kinds, lambda change: [(file.path, partial(_on_file, check, change, file)) for file in change.files]
    )


def _on_file(check: Callable[[ChangeView, FileChange], Results], change: ChangeView, file: FileChange) -> Results:
    yield from check(change, file)
    if len(change.files) > MAX_FILES_KEPT_PARSED:
        file.forget_trees()
