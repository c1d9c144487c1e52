import pytest


@pytest.fixture
def approve(agent, lead):
    """Open, verify and approve a change. It is returned as the lead sees it."""

    def make(made, *operations, **opening):
        change = agent.open(made.name, **opening)
        change.verify(*operations)
        assert change.by(lead).accept()["state"] == "approved"
        return change.by(lead)

    return make
