import pytest

from review.publish.messages import commit_message

LONG = " ".join(["word"] * 20)


def body(requirement):
    return commit_message("Title", requirement, [("Approved-by", LONG)]).splitlines()[2:-2]


@pytest.mark.parametrize(("first", "later"), [("", ""), ("- ", "  "), ("> ", "> ")])
def test_prose_is_wrapped_under_its_own_lead(first, later):
    assert body(first + LONG) == [f"    {first}{LONG[:64]}", f"    {later}{LONG[65:]}"]


@pytest.mark.parametrize(
    "text",
    [
        f"```\n{LONG}\n```",
        f"Run:\n\n    {LONG}",
        f"Run:\n    {LONG}",
        f"`{LONG}`",
        f"| a |\n|---|\n| {LONG} |",
        f"Co-authored-by: {LONG}",
        "https://example.org/" + "a-b" * 40,
        f"{LONG[:79]}\n{LONG[:79]}",
    ],
)
def test_the_rest_is_only_set_in(text):
    assert body(text) == [f"    {line}".rstrip() for line in text.splitlines()]
