"""Reading a plan, mapping hunks, claims and risk, without a server."""

import pytest

from patchdiff.errors import Malformed
from review.memory.claims import Claim, touched_symbols
from review.plans.hunks import assigned, hunks_of, tags_of
from review.plans.reading import read_plan
from review.plans.risk import Reach, Touched, risk_of
from review.policy import policy_from
from tests.support.checking import Moved, view_of

ORDER = """import math


class Order:
    def __init__(self):
        self.size = 0

    def total(self):
        return 1
"""


def test_a_plan_is_read_as_people_write_it():
    plan = read_plan("capabilities:\n- id: 1\n  claim: no\n  cleanup:\n  tests: t.py::a\nactions:\nderived: true\n")
    assert plan == read_plan({"capabilities": [{"id": 1, "claim": "no", "tests": ["t.py::a"], "expect": None}]})
    assert (plan.capabilities[0].id, plan.derived) == ("1", False)


@pytest.mark.parametrize(
    ("given", "field"),
    [
        ({}, ""),
        ([1], ""),
        ({"capabilites": []}, ""),
        ({"capabilities": [{"id": "C1", "claim": " "}]}, "capabilities[0]"),
        ({"capabilities": [{"id": "C1", "claim": "a"}] * 2}, "capabilities[0].id"),
        ({"capabilities": [{"id": "C1", "claim": "a\0"}]}, "capabilities[0].claim"),
        ({"actions": [{"path": "a", "capability": "C9"}]}, "actions[0].capability"),
        ({"actions": [{"path": "a", "reason": "fun"}]}, "actions[0].reason"),
        ({"actions": [{"path": ["a"]}]}, "actions[0].path"),
        ({"actions": [{"path": "../a"}]}, "actions[0].path"),
        ({"actions": [{"path": "/"}]}, "actions[0].path"),
        ({"actions": [{"path": "a"}] * 1001}, "actions"),
    ],
)
def test_a_bad_plan_is_refused_with_its_place(given, field):
    with pytest.raises(Malformed) as refused:
        read_plan(given)
    assert (refused.value.code, refused.value.details["field"]) == ("plan_invalid", field)


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({"a.py": ("size = 0", "size = 1")}, [("Order.__init__", 0, "C1")]),
        ({"a.py": [("math", "cmath"), ("return 1", "return 2")]}, [("", 0, "C1"), ("Order.total", 1, "C2")]),
        ({"a.py": ("\n    def total(self):\n        return 1\n", "")}, [("Order.total", 1, "C2")]),
        ({"b.py": "def one():\n    pass\n\n\ndef two():\n    pass\n"}, [("one", None, ""), ("two", None, "")]),
        ({"b.py": Moved("a.py")}, [("", 0, "C1")]),
        ({"test_a.py": "def test_total():\n    pass\n"}, [("test_total", None, "C2")]),
        ({"a.png": b"\0\1"}, [("", None, "")]),
    ],
)
def test_each_hunk_has_its_symbol_action_and_capability(edits, expected):
    capabilities = [{"id": "C1", "claim": "a"}, {"id": "C2", "claim": "b", "tests": "test_a.py::test_total[1]"}]
    actions = [{"path": "a.py", "capability": "C1"}, {"path": "a.py", "symbol": "total", "capability": "C2"}]
    view = view_of({"a.py": ORDER}, edits)
    plan, old_paths = read_plan({"capabilities": capabilities, "actions": actions}), {"b.py": view.files[0].old.path}
    assert [hunk[5:] for hunk in assigned(hunks_of(view, {}), plan, old_paths)] == expected


def test_lines_keep_the_capability_that_wrote_them():
    tags = tags_of("abc", [("C1", "aXbc"), ("C2", "YaXb"), ("", "YaZbW")])
    assert (tags.written, tags.removed) == ({1: "C2", 3: "C1"}, {3: "C2"})


@pytest.mark.parametrize(
    ("old", "new", "symbols"),
    [
        ("return 1", "return 2", {"Order.total"}),
        ("import math", "import cmath", set()),
        ("    def total", "    def add(self):\n        pass\n\n    def total", {"Order.add"}),
        ("class Order:", "class Order(Base):", {"Order"}),
    ],
)
def test_an_edit_claims_its_innermost_symbols(old, new, symbols):
    assert touched_symbols("a.py", ORDER.encode(), ORDER.replace(old, new).encode()) == symbols


def test_only_a_planned_class_claims_its_members():
    member = Claim("a.py", "Order.total", "touched")
    assert member.meets(Claim("a.py", "Order", "planned"))
    assert not member.meets(Claim("a.py", "Order", "touched"))
    assert not member.meets(Claim("a.py", "Order.totals", "planned"))


@pytest.mark.parametrize(
    ("path", "more", "level", "words"),
    [
        ("app/auth/views.py", {}, "high", "auth"),
        ("src/OAuthClient.ts", {}, "high", "auth"),
        ("app/views.py", {"symbols": ("User.checkPassword",)}, "high", "User.checkPassword"),
        ("app/plain.py", {"old_path": "app/payments.py"}, "high", "billing"),
        ("app/migrations/0002_size.py", {}, "high", "migrations"),
        ("tools/clean.sql", {"added": (("", "drop table orders;"),)}, "high", "bring back"),
        ("app/settings.py", {}, "medium", "cross-cutting"),
        ("app/old.py", {"is_deleted": True}, "medium", "deletes"),
        ("app/authors.py", {"symbols": ("tokenize",)}, "low", ""),
        ("docs/auth.md", {}, "low", ""),
        ("app/schema.py", {"added": (("downgrade", "op.drop_table('a')"),)}, "low", ""),
    ],
)
def test_risk_has_reasons(path, more, level, words):
    risk = risk_of([Touched(path, "hand-written", **more)], Reach(), policy_from({}))
    assert risk.level == level
    assert words in risk.reasons[0].text


def test_risk_follows_reach_and_a_leads_own_areas():
    def level(reach, path="a.py", provenance="hand-written", **policy):
        return risk_of([Touched(path, provenance)], reach, policy_from(policy)).level

    assert [level(Reach(["b.py"] * count)) for count in (9, 10, 50)] == ["low", "medium", "high"]
    assert level(Reach(cut="it took too long")) == "medium"
    assert level(Reach(), "tests/test_auth.py", "test") == "low"
    areas = {"sensitive_areas": {"dosage": ["drug dose", "pumps/*.c"]}}
    assert [level(Reach(), path, **areas) for path in ("drugDoses.ts", "x/pumps/a.c", "auth.py")] == [
        "high",
        "high",
        "low",
    ]
