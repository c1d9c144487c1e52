"""What all the checks say about real releases: python -m benchmarks.checks_false_alarms [-v] [PACKAGE ...]"""

import statistics
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

from benchmarks.harness import npm_source, pypi_source
from review.checks.memory import view_between
from review.checks.registry import RULES
from review.checks.run import Checked, run_rules
from review.checks.view import ChangeView
from review.policy import Policy
from review.policy.patterns import matching_pattern

RELEASES = {
    "flask": (pypi_source, "3.0.0 3.0.1 3.0.2 3.0.3 3.1.0 3.1.1"),
    "werkzeug": (pypi_source, "3.0.2 3.0.3 3.0.4 3.0.5 3.0.6"),
    "packaging": (pypi_source, "24.0 24.1 24.2"),
    "httpx": (pypi_source, "0.27.0 0.27.1 0.27.2"),
    "qs": (npm_source, "6.11.0 6.11.1 6.11.2 6.12.0 6.12.1"),
    "minimist": (npm_source, "1.2.5 1.2.6 1.2.7"),
    "fastify": (npm_source, "4.26.0 4.26.1 4.26.2"),
    "commander": (npm_source, "12.0.0 12.1.0"),
    "zod": (npm_source, "3.25.74 3.25.75 3.25.76"),
    "immer": (npm_source, "10.0.3 10.0.4 10.1.0"),
}
# Released code is taken to work and to hold no credential, so a block with one of these codes is a false alarm.
NEVER = {"syntax_error", "unresolved_import", "undefined_name", "missing_sync", "dangling_reference"}
NEVER |= {"secret", "placeholder"}
SMALL_FIX_LINES = 60


def contents(root: Path) -> dict[str, bytes]:
    """Without what a transaction would have refused."""
    files, protected = {str(path.relative_to(root)): path for path in root.rglob("*")}, Policy().protected_paths
    return {
        name: path.read_bytes()
        for name, path in files.items()
        if path.is_file() and not matching_pattern(protected, name)
    }


def is_small_fix(change: ChangeView) -> bool:
    code = [file for file in change.files if file.new.language]
    lines = sum(len(file.added) + len(file.removed) for file in code if file.provenance == "hand-written")
    return 0 < lines <= SMALL_FIX_LINES and any(file.provenance == "test" and file.added for file in code)


def fix_alone(change: ChangeView, before: dict[str, bytes], after: dict[str, bytes]) -> ChangeView:
    """Without the release's housekeeping: manifests, settings, docs and build output."""
    code = {file.path for file in change.files if file.new.language and file.is_written_by_hand}
    kept = {path: content for path, content in before.items() if path not in code}
    return view_between(before, kept | {path: after[path] for path in code if path in after}, {})


def confirmations(checked: Checked) -> int:
    return sum(found.severity == "confirm" for found in checked.findings)


def main(names: list[str], is_verbose: bool) -> None:
    diffs, false_alarms, unfinished, whole, fixes = 0, 0, 0, [], []
    for name in names or RELEASES:
        source, versions = RELEASES[name]
        for old, new in pairwise(versions.split()):
            before, after = contents(source(name, old)), contents(source(name, new))
            change = view_between(before, after, {})
            checked = run_rules(change, RULES)
            loud = [found for found in checked.findings if found.severity != "note"]
            diffs, unfinished = diffs + 1, unfinished + len(checked.unfinished)
            false_alarms += sum(found.severity == "block" and found.code in NEVER for found in loud)
            if is_small := is_small_fix(change):
                whole.append(confirmations(checked))
                fixes.append(confirmations(run_rules(fix_alone(change, before, after), RULES)))
            kinds = Counter(f"{found.severity} {found.code}" for found in loud)
            print(f"{name} {old} to {new}, {len(change.files)} files{', small fix' * is_small}: {dict(kinds)}")
            for found in loud if is_verbose else ():
                print(f"    {found.code} {found.path}:{found.line} {found.message[:330]!r}")
    verdict = "MISSED" if false_alarms or unfinished else "holds"
    print(f"{diffs} diffs, {false_alarms} false blocks, {unfinished} checks unfinished; none of either: {verdict}")
    for what, counts in (("the whole release", whole), ("its source and tests alone", fixes)) if whole else ():
        print(f"Confirmations per small fix with a test, {what}: {sorted(counts)}, median {statistics.median(counts)}")


if __name__ == "__main__":
    main([name for name in sys.argv[1:] if name != "-v"], "-v" in sys.argv)
