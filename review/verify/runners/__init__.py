"""The test tools that PatchDIFF can drive, and which of them a command starts."""

import re

from review.verify.runners.command import COMMAND
from review.verify.runners.go import GO
from review.verify.runners.javascript import JEST, VITEST
from review.verify.runners.python import PYTEST, UNITTEST, UNITTEST_START
from review.verify.runners.stage import Runner

__all__ = ["COMMAND", "GO", "PYTEST", "RUNNERS", "SEVERAL_COMMANDS", "UNITTEST", "runner_for"]

RUNNERS = {runner.name: runner for runner in (PYTEST, UNITTEST, VITEST, JEST, GO, COMMAND)}
SEVERAL_COMMANDS = re.compile(r"[;&|<>\n]")


def runner_for(command: str) -> Runner:
    """A command that is too involved to add options to safely is run as it stands."""
    starts_pytest = re.findall(r"(?:^|[\s/])py\.?test(?=\s|$)", command)
    if len(starts_pytest) == 1 and not re.search(r"\bcd\s|\b(tox|nox|env -i)\b|python\S* -[IE]", command):
        return PYTEST
    if "{junit}" in command or SEVERAL_COMMANDS.search(command):
        return COMMAND
    if UNITTEST_START.search(command):
        return UNITTEST
    found = re.search(r"(?:^|[\s/])(vitest|jest|go(?= test\b))(?:\.m?js)?(?=\s|$)", command)
    return RUNNERS[found[1]] if found else COMMAND
