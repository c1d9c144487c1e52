"""Running rules on a change. One that breaks down or runs out of time leaves a gap, and the others go on."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from patchdiff.credentials import redacted
from patchdiff.syntax.grammars import ParseTimeout
from review.checks.finding import Found, Gap, Report
from review.checks.rule import Rule
from review.checks.view import ChangeView, OutOfTime

logger = logging.getLogger(__name__)


@dataclass
class Checked(Report):
    # What should have been checked and was not. A person must know before approving.
    unfinished: list[Gap] = field(default_factory=list)

    @property
    def status(self) -> str:
        if any(found.severity == "block" for found in self.findings):
            return "failed"
        return "incomplete" if self.unfinished else "passed"


def run_rules(change: ChangeView, rules: Iterable[Rule], passing: tuple[type[Exception], ...] = ()) -> Checked:
    """Errors of the types in `passing` are not the rule's fault, and reach the caller."""
    checked = Checked()
    for rule in rules:
        try:
            _run(change, rule, checked, passing)
        except OutOfTime:
            checked.unfinished.append(Gap(rule.what, "The checks' time budget ran out."))
    checked.findings = list({found.key: found for found in checked.findings}.values())
    return checked


def _run(change: ChangeView, rule: Rule, checked: Checked, passing: tuple[type[Exception], ...]) -> None:
    not_its_fault: tuple[type[Exception], ...] = (OutOfTime, *passing)
    for path, step in change.in_time(rule.steps(change)):
        what = f"{rule.what} in {path}" if path else rule.what
        try:
            for result in step():
                if isinstance(result, Found):
                    checked.findings.append(replace(result, message=redacted(result.message)))
                else:
                    checked.not_verified.append(result)
        except not_its_fault:
            raise
        except ParseTimeout:
            checked.unfinished.append(Gap(what, "Parsing took too long."))
        except Exception as error:
            logger.exception("Checking %s broke down", what)
            checked.unfinished.append(Gap(what, f"The check broke down: {type(error).__name__}."))
