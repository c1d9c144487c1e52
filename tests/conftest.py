"""One real installation serves the whole run: PostgreSQL, a worker, the web server and the sandbox.

Tests share its database and never clean up, so each makes its own repository. A test that asks only for
pytest-django's `db` works in a transaction that is rolled back, which the server does not see.
"""

import fcntl
import gc
import itertools
import shutil
import subprocess
import sys
from typing import NamedTuple

import psutil
import pytest
from django.db import connection
from hypothesis import HealthCheck, settings
from playwright.sync_api import expect, sync_playwright

from patchdiff.accounts.models import Account, Role
from patchdiff.accounts.tokens import create_sign_in_link, create_token
from patchdiff.home import home
from patchdiff.ledger.repositories import register
from patchdiff.loading import loading
from patchdiff.server.programs import find_browser
from patchdiff.trail.chain import OPERATOR
from review.verify.detect import PYTEST_COMMAND
from tests.support.api import Api
from tests.support.checkouts import make_checkout
from tests.support.forked import run_forked
from tests.support.installation import SMALL_POOL, Installation

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
expect.set_options(timeout=30_000)
Installation.run = staticmethod(run_forked)
numbers = itertools.count(1)
# Our own environment's pytest plugins would take seven eighths of each run in the sandbox, and pytest's own a tenth
# of the rest. The demo, the manual and the main job run with all of pytest's own.
UNUSED = """
cacheprovider debugging doctest faulthandler legacypath logging pastebin setuponly setupplan stepwise threadexception
unraisableexception
"""
LEAN_PYTEST = {
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTEST_ADDOPTS": " ".join(f"-p no:{name}" for name in UNUSED.split()),
}


# A process takes a whole file at a time, and these folders whole: their files share a set-up, or a slow import.
TOGETHER = ("bad_input", "loop", "mcp_tools")
# These spend much of their time waiting. One process takes them all, so that the other two keep the cores busy.
WAITING = (
    "outside",
    "test_runaway_tests.py",
    "test_sandbox.py",
    "test_soak.py",
    "test_up.py",
    "test_workers.py",
    "test_workspace.py",
)
# Left to the end, these would keep one process busy while the others had nothing to do.
LONGEST = (*TOGETHER, *WAITING, "test_main_job.py", "test_manual.py")
# Folders of short files, which fill the gaps at the end.
SHORTEST = ("checks", "context", "index", "ledger", "patches", "plans", "review")


def is_among(item, names):
    return item.path.name in names or item.path.parent.name in names


def pytest_collection_modifyitems(items):
    for item in items:
        folder = item.path.parent.name
        group = folder if folder in TOGETHER else f"{folder}.{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group("waiting" if is_among(item, WAITING) else group))
    items.sort(key=lambda item: (not is_among(item, WAITING), not is_among(item, LONGEST), is_among(item, SHORTEST)))


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    # These processes can spare the memory for looking less often for cycles.
    gc.set_threshold(50_000)
    with loading():
        return (yield)


def pytest_unconfigure():
    shutil.rmtree(home(), ignore_errors=True)


@pytest.fixture(scope="session")
def blank_database(tmp_path_factory, worker_id):
    """Made by the first of the run's processes that needs it."""
    own = tmp_path_factory.getbasetemp()
    blank = Installation((own if worker_id == "master" else own.parent) / "blank")
    with blank.home.with_suffix(".lock").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        if not blank.home.exists():
            blank.cli("dbshell", "--", "-c", "").check_returncode()
    Installation.blank = blank.home / "postgres"


@pytest.fixture(scope="session")
def installation(blank_database):
    running = Installation(home())
    try:
        yield running.start()
    finally:
        connection.close()
        running.stop()
    assert "Traceback" not in running.log, running.log


@pytest.fixture(scope="session")
def django_db_setup(installation):
    """`up` has made and migrated the database."""


@pytest.fixture
def server(installation, django_db_blocker):
    """The installation, with the ORM open to the test and every write committed."""
    with django_db_blocker.unblock():
        yield installation


@pytest.fixture
def client_for(server):
    """A REST client for a new token."""
    return lambda name, role, repository=None: Api(server.url, create_token(name, Role(role), repository, OPERATOR))


@pytest.fixture
def agent(client_for):
    return client_for("agent", "agent")


@pytest.fixture
def reviewer(client_for):
    return client_for("reviewer", "reviewer")


@pytest.fixture
def lead(client_for):
    return client_for("lead", "lead")


class Project(NamedTuple):
    name: str
    root: object
    repository: object


@pytest.fixture
def project(server, tmp_path):
    """Make and register a checkout, without a trial run. With `tested=False` it has no test command.

    Proof and re-runs are off unless they are asked for, since they run tests several times more.
    """

    def make(files, tested=True, **policy):
        name = f"project-{next(numbers)}"
        root = make_checkout(tmp_path.resolve() / name, files)
        policy = {
            "python": sys.executable,
            "test_command": PYTEST_COMMAND if tested else "",
            "flaky_reruns": 0,
            "proof": False,
        } | policy
        policy["variables"] = LEAN_PYTEST | policy.get("variables", {})
        return Project(name, root, register(root, name, policy, OPERATOR))

    return make


@pytest.fixture
def fresh(tmp_path, blank_database):
    """An installation of the test's own, not yet started. It has one run at a time."""
    own = Installation(tmp_path / "home")
    own.environment |= SMALL_POOL
    yield own
    own.stop()


@pytest.fixture
def started():
    """Start programs that end with the test."""
    processes = []

    def start(*command, **options):
        processes.append(psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, **options))
        return processes[-1]

    yield start
    for process in processes:
        if process.poll() is None:
            process.terminate()
            process.wait(30)


@pytest.fixture(scope="session")
def browser():
    program = find_browser()
    assert program, "Chromium is not installed; scripts/test installs it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A tab that fails the test on any script error or breach of the content security policy."""
    context = browser.new_context(viewport={"width": 1440, "height": 900})
    tab, complaints = context.new_page(), []
    tab.on("pageerror", lambda error: complaints.append(error))
    tab.on("console", lambda message: "Content Security Policy" in message.text and complaints.append(message.text))
    yield tab
    context.close()
    assert complaints == []


@pytest.fixture
def lead_page(page, server, lead):
    """Signed in, and still blank: the link leads to the inbox, which by now lists the changes of many other tests."""
    link = server.url + create_sign_in_link(Account.objects.get(name="lead"), OPERATOR)
    assert page.request.get(link, max_redirects=0).status == 302
    return page
