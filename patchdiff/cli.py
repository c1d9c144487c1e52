"""The `patchdiff` command. Client commands run here; server commands replace this process with one that has Django."""

import os
import sys

import click

from patchdiff.client.blame import blame
from patchdiff.client.check import check
from patchdiff.client.copy import checkout
from patchdiff.client.github import pr
from patchdiff.client.index import index
from patchdiff.client.memory import dead_end, lessons, resume
from patchdiff.client.note import note
from patchdiff.client.plan import plan
from patchdiff.client.publish import publish, rebase, revert
from patchdiff.client.submit import submit
from patchdiff.client.verify import verify
from patchdiff.client.wait import wait

SERVER_COMMANDS = {
    "up": "Run the database, a worker and the web server.",
    "web": "Run the web server alone, on an existing database.",
    "worker": "Run one more worker, here or on another machine.",
    "doctor": "Say what is missing, and how to get it.",
    "repo": "Register repositories and set their policy.",
    "token": "Create, list and revoke tokens, and print sign-in links.",
    "audit": "Check the trail and the log, or purge a leaked secret.",
    "backup": "Write the database and the keys to one file.",
    "restore": "Fill a new installation from a backup.",
    "dbshell": "Open psql on the ledger.",
}


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="patchdiff-server")
def commands() -> None:
    """The gate between coding agents and a git repository."""


commands.add_command(blame)
commands.add_command(check)
commands.add_command(checkout)
commands.add_command(index)
commands.add_command(note)
commands.add_command(pr)
commands.add_command(publish)
commands.add_command(rebase)
commands.add_command(revert)
commands.add_command(submit)
commands.add_command(plan)
commands.add_command(resume)
commands.add_command(dead_end)
commands.add_command(lessons)
commands.add_command(verify)
commands.add_command(wait)
for name, summary in SERVER_COMMANDS.items():
    commands.add_command(click.Command(name, help=summary))


def main() -> None:
    if sys.argv[1:2] and sys.argv[1] in SERVER_COMMANDS:
        # Isolated, so that a user's own index.py cannot stand in for our `index` package.
        os.execv(sys.executable, [sys.executable, "-I", "-m", "patchdiff.server.manage", *sys.argv[1:]])
    commands()
