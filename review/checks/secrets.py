"""Credentials in a change, and files that no change may write."""

import re

from patchdiff.credentials import PRIVATE_KEY, credentials_in, looks_made_up
from review.checks.rule import Kind, Results, file_rule
from review.checks.view import ChangeView, FileChange
from review.policy.patterns import matching_pattern

MAX_PER_FILE = 10
ILLUSTRATION = re.compile(r"(?i)(^|/)(docs?|examples?|fixtures?|tests?|spec)/|\.(md|rst|adoc|example|sample|template)$")

SECRET = Kind(
    "secret",
    "block",
    "A new line holds a credential: a token in an issuer's format, a private key, or a random-looking password.",
    "Read it from the environment instead. If it is real, revoke it, and ask a lead to purge it.",
)
TEST_KEY = Kind(
    "secret", "confirm", "A test or an example gains a private key.", "Check that the key was made for this use only."
)
PROTECTED = Kind(
    "path_protected",
    "block",
    "The change holds a file that became protected after it was written.",
    "Take the file out of the change, and tell a person what it needs.",
)


@file_rule("credentials", SECRET, TEST_KEY)
def secrets(change: ChangeView, file: FileChange) -> Results:
    if not file.added or matching_pattern(change.policy.secret_exempt_paths, file.path):
        return
    only_shows = file.provenance != "hand-written" or ILLUSTRATION.search(file.path)
    text, reported = file.new.text, 0
    for start, end, what, is_certain in change.in_time(credentials_in(text)):
        value = text[start:end]
        if value in file.old.text or (only_shows and what != PRIVATE_KEY and (not is_certain or looks_made_up(value))):
            continue
        kind = TEST_KEY if only_shows and what == PRIVATE_KEY else SECRET
        yield kind.found(f"This line holds a credential ({what}).", file.path, text.count("\n", 0, start) + 1)
        if (reported := reported + 1) == MAX_PER_FILE:
            return


@file_rule("protected paths", PROTECTED)
def protected_paths(change: ChangeView, file: FileChange) -> Results:
    for path in dict.fromkeys((file.old.path, file.path)):
        if pattern := matching_pattern(change.policy.protected_paths, path):
            yield PROTECTED.found(f"{path} is protected by the pattern `{pattern}`.", path)
