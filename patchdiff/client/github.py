"""`patchdiff pr`."""

import sys
from typing import Any

import click

from patchdiff.client.connection import connect
from patchdiff.client.output import EXIT_CODES, reports, say, say_json


@click.group()
def pr() -> None:
    """Open or follow a pull request on GitHub. Merging it is left to a person."""


@pr.command("open")
@click.argument("change_id", metavar="CHANGE", type=int)
@click.option("--base", help="The branch to merge into. Default: the change's own, or its parent's.")
@reports
def open_one(change_id: int, base: str | None, as_json: bool) -> None:
    """Push the branch that CHANGE was published to, and open a pull request with its delivery note."""
    _report(connect().post(f"/changes/{change_id}/pull-request", base=base), as_json)


@pr.command()
@click.argument("repository", metavar="REPO")
@click.argument("number", type=int)
@reports
def follow(repository: str, number: int, as_json: bool) -> None:
    """Review pull request NUMBER here: each of its heads becomes a revision."""
    _report(connect().post(f"/repos/{repository}/pull-requests", number=number), as_json)


@pr.command()
@click.argument("change_id", metavar="CHANGE", type=int)
@click.option("--refresh", is_flag=True, help="Ask GitHub now, as a reviewer.")
@reports
def show(change_id: int, refresh: bool, as_json: bool) -> None:
    """Say where the pull request of CHANGE stands."""
    connection, path = connect(), f"/changes/{change_id}/pull-request"
    _report(connection.post(f"{path}/refresh") if refresh else connection.get(path), as_json)


def _report(pull: dict[str, Any], as_json: bool) -> None:
    if as_json:
        say_json(pull)
    else:
        merged = f" as {pull['merge_commit'][:12]}" if pull["merge_commit"] else ""
        say(f"Change {pull['change']}: pull request {pull['number']} is {pull['state']}{merged}.\n{pull['url']}")
        if status := pull["status"]:
            say(f"{status['context']} on {status['commit'][:12]}: {status['state']}. {status['description']}")
        if pull["problem"]:
            say(pull["problem"], err=True)
    sys.exit(EXIT_CODES["failed" if pull["problem"] else "passed"])
