"""The section with every finding and test."""

from typing import Any

from review.pages.shown import Shown

TEST_GROUPS = {
    "regressions": ("Broken", "failed"),
    "fixed": ("Fixed", "passed"),
    "added": ("Added", "added"),
    "flaky": ("Flaky", "incomplete"),
    "preexisting": ("Already red", "incomplete"),
    "removed": ("Removed", "plain"),
    "skipped": ("Skipped", "plain"),
}
MAX_TESTS_LISTED = 200


def context(shown: Shown) -> dict[str, Any]:
    return {"verification": shown.verification, "findings": shown.findings, "test_groups": test_groups(shown)}


def test_groups(shown: Shown, most: int = MAX_TESTS_LISTED) -> list[dict[str, Any]]:
    return [
        {"title": title, "tone": tone, "count": len(tests), "tests": tests[:most]}
        for key, (title, tone) in TEST_GROUPS.items()
        if shown.verification and (tests := shown.verification.tests.get(key))
    ]
