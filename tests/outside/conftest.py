"""An installation of its own, whose environment names a GitHub and a mail server on the loopback address."""

import json
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.api import Api
from tests.support.checkouts import git, make_checkout
from tests.support.github import TOKEN, GitHub
from tests.support.installation import SMALL_POOL, Installation
from tests.support.receivers import Post, web_server

CHECKOUTS = 10


@pytest.fixture(scope="package")
def gate(tmp_path_factory, blank_database):
    github, running = GitHub(), Installation(Path(tempfile.mkdtemp(prefix="patchdiff-test-")))
    with web_server(github) as address, Post().running() as running.post:
        running.github, github.url = github, f"{address}/api/v3"
        running.environment |= SMALL_POOL | {
            "PATCHDIFF_GITHUB_API": github.url,
            "PATCHDIFF_GITHUB_TOKEN": TOKEN,
            "PATCHDIFF_GITHUB_POLL_SECONDS": "2",
            "PATCHDIFF_SMTP_URL": running.post.url,
            "PATCHDIFF_MAIL_FROM": "PatchDIFF <gate@example.invalid>",
        }
        try:
            _furnish(running.start(), tmp_path_factory.mktemp("outside").resolve())
            yield running
        finally:
            running.stop()
    log = running.log
    shutil.rmtree(running.home, ignore_errors=True)
    assert "Traceback" not in log, log
    assert TOKEN not in log


def _furnish(gate, folder):
    files = {"a.txt": "a\n", "b.txt": "b\n"}
    gate.unused = [make_checkout(folder / f"shop-{secrets.token_hex(3)}", files) for _ in range(CHECKOUTS)]
    command = [sys.executable, "-I", Path(__file__).with_name("furnish.py"), *gate.unused]
    environment = gate.environment | {"DJANGO_SETTINGS_MODULE": "patchdiff.settings"}
    for name, token in json.loads(subprocess.check_output(command, env=environment)).items():
        setattr(gate, name, Api(gate.url, token))
    # The outsider's only repository.
    del gate.unused[0]


def _next_checkout(gate):
    root = gate.unused.pop()

    def set_policy(**policy):
        gate.lead.send("PATCH", f"/repos/{root.name}/policy", policy)

    return SimpleNamespace(name=root.name, root=root, set_policy=set_policy)


@pytest.fixture(scope="module")
def plain(gate):
    """A registered checkout that has nothing to do with GitHub."""
    return _next_checkout(gate)


@pytest.fixture
def site(gate, tmp_path):
    """A registered checkout, its bare remote as GitHub has it, and someone else's clone."""
    made, bare = _next_checkout(gate), tmp_path / "remote.git"
    git(tmp_path, "clone", "-q", "--bare", made.root, bare)
    git(tmp_path, "clone", "-q", bare, "clone")
    git(made.root, "remote", "add", "origin", bare)
    made.clone, made.hosted = tmp_path / "clone", gate.github.host(f"acme/{made.name}", bare)
    made.set_policy(github_repository=made.hosted.name)
    yield made
    made.set_policy(github_repository="")
