import pytest

from tests.support.api import create
from tests.support.publishing import events, settled

TEST = "def test_double():\n    from {module} import double\n\n    assert {check}\n"


@pytest.mark.parametrize(
    ("module", "check", "setting", "state"),
    [
        ("twice", "double(3) == 6 and double(5) == 10", "workspace", "published"),
        ("twice", "double(3) == 6 and double(5) == 10", "off", "in_review"),
        ("billing", "double(3) == 6 and double(5) == 10", "workspace", "in_review"),
        ("twice", "callable(double)", "workspace", "in_review"),
    ],
    ids=["low and proven", "off", "high risk", "not proven"],
)
def test_only_a_low_risk_proven_change_publishes_itself(project, agent, module, check, setting, state):
    made = project(
        {"test_nothing.py": "def test_sum():\n    assert sum([1, 2]) == 3\n"},
        auto_publish=setting,
        proof=True,
        mutants=1,
    )
    change = agent.open(made.name)
    code, test = "def double(n):\n    return n * 2\n", TEST.format(module=module, check=check)
    verdict = change.verify(create(f"{module}.py", code), create("test_double.py", test))
    assert (verdict["status"], settled(change)) == ("passed", state), verdict
    assert (made.root / f"{module}.py").exists() == (state == "published")
    named = [(event["rule"], event["approvers"]) for event in events(change, "published")]
    assert named == ([("auto_publish", [])] if state == "published" else [])
