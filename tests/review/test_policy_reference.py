from pathlib import Path

from review.policy.listing import listing


def test_the_reference_of_settings_is_current():
    written = (Path(__file__).parents[2] / "docs/policy.md").read_text()
    assert written == listing(), "Run: python -m review.policy.listing > docs/policy.md"
