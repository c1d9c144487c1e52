from pathlib import Path

import pytest
from click.testing import CliRunner

import review.demo
from patchdiff.client.loop.run import run as run_command
from tests.support.api import Change
from tests.support.models import ModelServer

SHOP = Path(review.demo.__file__).with_name("shop")


@pytest.fixture
def model():
    running = ModelServer()
    yield running
    running.shutdown()
    running.server_close()


@pytest.fixture
def shop(project):
    """The demo project, under a name of its own."""
    paths = [path for path in SHOP.rglob("*") if path.suffix in (".py", ".ini", ".md")]
    return lambda **policy: project({str(path.relative_to(SHOP)): path.read_text() for path in paths}, **policy)


@pytest.fixture
def run(server, agent, model):
    """In this process, which imports each SDK once. What it returns has the change, and its steps."""

    def invoke(*arguments, env=None):
        environment = {"PATCHDIFF_URL": server.url, "PATCHDIFF_TOKEN": agent.token, **(env or {})}
        options = ["--endpoint", model.url, "--model", "small", *map(str, arguments)]
        done = CliRunner().invoke(run_command, options, env=environment, catch_exceptions=False)
        if done.stderr.startswith("Change "):
            done.change = Change(agent, int(done.stderr.split()[1].rstrip(":")))
            done.steps = done.change.get("/steps", limit=1000)["results"]
        return done

    return invoke
