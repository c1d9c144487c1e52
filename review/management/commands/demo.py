import shutil
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from patchdiff import home
from patchdiff.accounts.models import Role
from patchdiff.client.connection import Connection
from patchdiff.client.saved import local_settings
from patchdiff.git import git
from patchdiff.ledger.models import Repository
from patchdiff.ledger.repositories import free_name
from patchdiff.server.command import ServerCommand
from patchdiff.trail.chain import OPERATOR
from review import demo
from review.changes.models import Change
from review.demo.accounts import connect_as
from review.demo.changes import CHANGES, DemoChange
from review.repositories import add_repository

# The shop borrows our interpreter, and needs none of the pytest plugins that come with it.
# It has no flaky test, so further re-runs would only keep a newcomer waiting.
POLICY = {"python": sys.executable, "flaky_reruns": 2, "variables": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}}


class Command(ServerCommand):
    help = "Add the demo's shop to a running server, and send it the changes that it does not have yet."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.set_defaults(run=self.send_changes)

    def send_changes(self, options: dict[str, Any]) -> None:
        root = home.folder("demo") / "shop"
        if not (root / ".git").exists():
            _create_shop(root)
        repository = Repository.objects.filter(path=str(root)).first()
        repository = repository or add_repository(root, free_name(root), POLICY, OPERATOR)
        sent = set(Change.objects.filter(overlay__repository=repository).values_list("title", flat=True))
        if unsent := [change for change in CHANGES if change.title not in sent]:
            agent = connect_as("demo-agent", Role.AGENT, local_settings()["url"], repository.name)
            for change in unsent:
                _send(agent, repository.name, change)
        self.stdout.write(f"The demo's shop is in {root}; {len(CHANGES)} changes were sent to it.")


def _send(agent: Connection, repository: str, change: DemoChange) -> None:
    parent = Change.objects.filter(overlay__repository__name=repository, title=change.parent).first()
    opening = {"title": change.title, "requirement": change.requirement, "base_change": parent and parent.pk}
    opened = agent.post(f"/repos/{repository}/changes", **opening)
    path = f"/changes/{opened['id']}"
    if callable(change.work):
        change.work(agent, path)
    else:
        agent.post(f"{path}/transactions", intent=change.title, operations=change.work)
    if (sent := agent.get(path))["state"] == "draft" and sent["files"]:
        agent.post(f"{path}/submit")


def _create_shop(root: Path) -> None:
    source = Path(demo.__file__).with_name("shop")
    shutil.copytree(source, root, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    (root / ".gitignore").write_text("__pycache__/\n.pytest_cache/\n")
    own = {
        "GIT_CONFIG_GLOBAL": "/dev/null",
        "GIT_AUTHOR_NAME": "PatchDIFF demo",
        "GIT_COMMITTER_NAME": "PatchDIFF demo",
    }
    for arguments in (["init", "--initial-branch=main"], ["add", "."], ["commit", "--message=Open the shop"]):
        git(root, *arguments, env=own | {"EMAIL": "demo@example.invalid"})
