from pathlib import Path

import pytest

import review.demo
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
