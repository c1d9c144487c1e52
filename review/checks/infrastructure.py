"""Files that are not ordinary code: what runs the tests, and what a program wrote."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable
from typing import Any

from patchdiff.wording import counted
from review.checks.manifests import MALFORMED, ini_sections, manifest_kind, under
from review.checks.rule import Kind, Results, rule
from review.checks.view import ChangeView, FileChange, Version
from review.policy.patterns import matching_pattern
from review.wording import listed, some

RUNNER_FILE = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|noxfile\.py|run_?tests\.(py|sh)|(site|user)customize\.py|[^/]+\.pth"
    r"|\.coveragerc|(jest|vitest|playwright|cypress|karma|ava)[.-](config|conf|setup|workspace)\.[\w.]+"
    r"|setupTests\.\w+|\.(mocharc|nycrc|c8rc|taprc)(\.\w+)?|mocha\.opts|phpunit\.xml(\.dist)?|\.rspec)$"
    # At the top, these would be imported in place of the runner.
    r"|^(src/)?(pytest|_pytest|unittest)(\.py$|/)"
)
# Files of which only a part concerns the tests: how to read each, and the keys of that part.
SHARED_FILES: dict[str, tuple[Callable[[str], Any], str]] = {
    "pyproject.toml": (tomllib.loads, r"^/tool/(pytest|coverage|tox)/|/pytest11/"),
    "setup.cfg": (ini_sections, r"^/(tool:pytest|coverage:)"),
    "tox.ini": (ini_sections, r"^/(pytest|coverage:|testenv/(commands|setenv))"),
    "package.json": (json.loads, r"^/(scripts/(pre|post)?test|(jest|vitest|mocha|ava|nyc|c8|tap)/)"),
}
# Meant to be edited after their generator wrote them, or judged by other rules.
EDITABLE = re.compile(r"(^|/)(migrations|versions)/|\.(snap|lock)$|(^|/)PKG-INFO$")

INFRASTRUCTURE = Kind(
    "test_infrastructure",
    "confirm",
    "A file or setting changes that decides which tests run and how, such as `conftest.py`.",
    "Check that it hides no failure and leaves out no test.",
)
GENERATED = Kind(
    "generated_edited",
    "confirm",
    "A generated or vendored file is edited, and no generator in the policy writes it.",
    "Change its source and generate it again. A lead can add the generator to the policy.",
)


@rule("the tests' infrastructure", INFRASTRUCTURE)
def runner_settings(change: ChangeView) -> Results:
    altered = {file: lines for file in change.in_time(change.files) if (lines := _alterations(file))}
    if altered:
        first = next(iter(altered))
        headline = f"How tests run changes, in {some([file.path for file in altered], 1)}."
        lines = [line for found in altered.values() for line in found]
        yield INFRASTRUCTURE.found(listed(headline, lines, 60), first.path, min(first.added, default=None))


def _alterations(file: FileChange) -> list[str]:
    if RUNNER_FILE.search(file.path) or RUNNER_FILE.search(file.old.path):
        is_altered = file.provenance != "third-party" and (file.differences or file.status != "modified")
        return [f"{file.path} is {file.status}"] if is_altered else []
    old, new = _settings(file.old), _settings(file.new)
    lines = [f"-{one}" for one in old if one not in new] + [f"+{one}" for one in new if one not in old]
    return [f"{file.path}: {line[:200]}" for line in lines]


def _settings(version: Version) -> list[str]:
    name = posixpath.basename(version.path)
    if name.endswith("_test.go"):
        return [f"TestMain {found.fingerprint}" for found in version.definitions if found.qualified == "TestMain"]
    if name.startswith("vite.config."):
        pairs = (node for node in version.nodes("pair") if re.match(rb"test\s*:", node.text or b""))
        return [" ".join((node.text or b"").decode().split()) for node in pairs]
    if name not in SHARED_FILES or not version.text:
        return []
    read, wanted = SHARED_FILES[name]
    try:
        return under(read(version.text), wanted)
    except MALFORMED:
        return version.lines


@rule("generated files", GENERATED)
def generated_files(change: ChangeView) -> Results:
    # The verification runs these generators, and compares.
    outputs = tuple(pattern for generator in change.policy.generators for pattern in generator.outputs)
    edited = [
        file
        for file in change.in_time(change.files)
        if file.status == "modified"
        and not file.is_written_by_hand
        and not (manifest_kind(file.path) or EDITABLE.search(file.path) or matching_pattern(outputs, file.path))
    ]
    if len(edited) == 1:
        [file] = edited
        yield GENERATED.found(
            f"{file.path} is {file.provenance}, and is edited.", file.path, min(file.added, default=None)
        )
    elif edited:
        headline = f"{counted(len(edited), 'generated or vendored file')} are edited."
        yield GENERATED.found(listed(headline, [file.path for file in edited]), edited[0].path)
