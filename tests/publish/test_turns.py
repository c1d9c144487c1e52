from concurrent.futures import ThreadPoolExecutor

from patchdiff.ledger.models import Overlay
from patchdiff.ledger.replay import first_replay_break
from review.publish import journal
from tests.support.api import codes, create, match
from tests.support.checkouts import write
from tests.support.publishing import events, publish, settled

FILES = {
    "price.py": "def price():\n    return 4\n",
    "fee.py": "def fee():\n    return 4\n",
    "test_total.py": (
        "from fee import fee\nfrom price import price\n\n\ndef test_cap():\n    assert price() + fee() < 10\n"
    ),
}


def test_two_changes_that_are_each_fine_do_not_land_broken_together(project, approve):
    made = project(FILES)
    changes = [approve(made, match(path, "4", "5")) for path in ("price.py", "fee.py")]
    # Both must then be verified again, and each would pass without the other.
    write(made.root, {"notes.txt": "n\n"})
    with ThreadPoolExecutor() as threads:
        assert list(threads.map(publish, changes)) == [202, 202]
    outcomes = {settled(change): change for change in changes}
    assert outcomes.keys() == {"published", "needs_work"}
    assert "regression" in codes(outcomes["needs_work"].verdict(), "block")
    assert sorted("5" in (made.root / path).read_text() for path in ("price.py", "fee.py")) == [False, True]


def test_approval_and_waivers_carry_to_one_frozen_state_however_busy_the_checkout(project, approve):
    made = project({"a.txt": "a\n"}, tested=False)
    change, busy = approve(made, match("a.txt", "a", "A")), iter(range(10_000))
    approved = change.get()["revision"]["digest"]
    write(made.root, {"busy.txt": "first"})
    assert publish(change, digest=approved) == 202
    while change.state == "verifying":
        write(made.root, {"busy.txt": str(next(busy))})
    now = change.get()
    assert (now["state"], now["revision"]["number"], (made.root / "a.txt").read_text()) == ("published", 2, "A\n")
    [carried] = events(change, "approval_carried")
    assert (carried["from_digest"], carried["digest"]) == (approved, now["revision"]["digest"])
    assert events(change, "published")[0]["approvers"] == ["lead"]
    assert [state["state"] for state in events(change, "state_changed")][-3:] == ["approved", "verifying", "published"]
    assert first_replay_break(Overlay.objects.get(pk=change.id)) is None


def test_what_happens_while_a_change_waits_is_heeded(project, approve, agent):
    made = project({"a.txt": "a\n", "b.txt": "b\n"}, tested=False)
    drifting, edited, last = (
        approve(made, edit) for edit in (*map(match, ["a.txt", "b.txt"], "ab", "AB"), create("c", ""))
    )
    write(made.root, {"moved.txt": "m\n"})
    slow = made.repository.policy | {"test_command": "sleep 2"}
    type(made.repository).objects.filter(pk=made.repository.pk).update(policy=slow)
    assert [publish(change) for change in (drifting, edited, last, last)] == [202] * 4
    with journal.turn(made.repository):
        write(made.root, {"a.txt": "mine\n"})
        edited.by(agent).edit(create("unreviewed.txt", "u\n"))
        made.repository.save(update_fields=["policy"])
    assert settled(drifting) != "published"
    assert (settled(edited), settled(last)) == ("draft", "published")
    assert [(made.root / name).read_text() for name in ("a.txt", "b.txt")] == ["mine\n", "b\n"]
