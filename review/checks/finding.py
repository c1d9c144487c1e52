"""What a check reports."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from patchdiff.canonical import digest_of

Severity = Literal["block", "confirm", "note"]


@dataclass(frozen=True)
class Found:
    code: str
    severity: Severity
    message: str
    next_action: str
    path: str = ""
    line: int | None = None
    # Tells findings of one code and place apart where the message can differ between runs: a test's id, say.
    subject: str = ""
    # For programs, as JSON: a failure's cause, expected and actual, say.
    details: dict[str, Any] = field(default_factory=dict, compare=False)

    @property
    def key(self) -> str:
        """The same for the same finding in another verification of the revision, so that its waiver holds."""
        return digest_of([self.code, self.severity, self.path, self.subject or [self.line, self.message]])


class Gap(NamedTuple):
    """Something that was not verified."""

    what: str
    why: str


@dataclass
class Report:
    findings: list[Found] = field(default_factory=list)
    not_verified: list[Gap] = field(default_factory=list)
