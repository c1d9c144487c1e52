"""`patchdiff publish`, `rebase` and `revert`."""

import base64
import sys
import time
from pathlib import Path
from typing import Any

import click

from patchdiff.client.connection import Connection, connect
from patchdiff.client.output import EXIT_CODES, reports, say, say_json, verification_text
from patchdiff.errors import Refusal
from patchdiff.wording import words

POLL_SECONDS = 0.3


@click.command()
@click.argument("change_id", metavar="CHANGE", type=int)
@click.option("--mode", type=click.Choice(["workspace", "branch"]), help="Default: the working tree.")
@click.option("--branch", help="Name the new branch. Implies --mode branch.")
@click.option("--push", is_flag=True, help="Push the branch, never by force. Implies --mode branch.")
@click.option("--wait/--no-wait", default=True, help="Wait for the combined state, if the tree has moved.")
@reports
def publish(change_id: int, mode: str | None, branch: str | None, push: bool, wait: bool, as_json: bool) -> None:
    """Publish an approved change, as a reviewer. Exit 0 if it is published, 3 if it still waits, and otherwise 1."""
    connection, path = connect(), f"/changes/{change_id}"
    change = connection.get(path)
    if push and (change["publication"] or {}).get("commit"):
        change = connection.post(f"{path}/push")
    else:
        mode = mode or ("branch" if branch or push else None)
        change = connection.post(f"{path}/publish", mode=mode, branch=branch, push=push)
    if change["state"] == "verifying" and not as_json:
        say(f"Change {change_id} is verified on the files as they are now, and then published by itself.")
    while wait and _is_under_way(change, push):
        time.sleep(POLL_SECONDS)
        change = connection.get(path)
    if as_json:
        say_json(change)
    elif change["state"] != "verifying":
        say(_outcome_text(connection, change))
    is_done = change["publication"] and not change["publication"]["push_error"]
    sys.exit(EXIT_CODES["passed" if is_done else "running" if change["state"] == "verifying" else "failed"])


def _is_under_way(change: dict[str, Any], push: bool) -> bool:
    done = change["publication"]
    return bool(change["state"] == "verifying" or (push and done and not (done["pushed_to"] or done["push_error"])))


def _outcome_text(connection: Connection, change: dict[str, Any]) -> str:
    if done := change["publication"]:
        where = f"{done['commit'][:12]} on the branch {done['branch']}" if done["commit"] else "to the working tree"
        pushed = f", and pushed to {done['pushed_to']}" if done["pushed_to"] else ""
        failed = f"\nThe push failed: {done['push_error']}" if done["push_error"] else ""
        return f"Change {change['id']} is published {'as ' if done['commit'] else ''}{where}{pushed}.{failed}"
    lines = [f"Change {change['id']} was not published ({words(change['state'])})."]
    lines += [f"  {blocker['message']}" for blocker in change["blockers"]]
    if change["state"] == "approved":
        return f"{lines[0]} Something changed while it waited; publish it again to see what."
    return "\n".join([*lines, verification_text(connection.get(f"/changes/{change['id']}/verification"))])


@click.command()
@click.argument("change_id", metavar="CHANGE", type=int)
@click.option("--base-commit", help="Default: the parent change, or the working tree as it is now.")
@click.option("--onto", help="What the list of conflicts gave; needed to resolve them.")
@click.option(
    "--resolve",
    type=(str, click.Path(exists=True, dir_okay=False, path_type=Path)),
    metavar="PATH FILE",
    multiple=True,
    help="Resolve the conflict in PATH with the bytes of FILE.",
)
@click.option(
    "--take",
    type=(str, click.Choice(["change", "base"])),
    metavar="PATH change|base",
    multiple=True,
    help="Resolve the conflict in PATH with one side, whole.",
)
@reports
def rebase(
    change_id: int,
    base_commit: str | None,
    onto: str | None,
    resolve: tuple[tuple[str, Path], ...],
    take: tuple[tuple[str, str], ...],
    as_json: bool,
) -> None:
    """Merge CHANGE with what its base has become, into a new revision."""
    resolutions = [{"path": path, "base64": base64.b64encode(file.read_bytes()).decode()} for path, file in resolve]
    resolutions += [{"path": path, "take": side} for path, side in take]
    try:
        asked = {"base_commit": base_commit, "onto": onto, "resolutions": resolutions}
        change = connect().post(f"/changes/{change_id}/rebase", **asked)
    except Refusal as refusal:
        if refusal.code == "rebase_conflict" and not as_json:
            say("\n".join(map(_conflict_text, refusal.details["conflicts"])))
            options = "--resolve PATH FILE or --take PATH change|base"
            refusal.next_action = f"Run it again with --onto {refusal.details['onto']}, and for each path {options}."
        raise
    _show(change, as_json)


def _conflict_text(conflict: dict[str, Any]) -> str:
    lines = [f"{conflict['path']}: {words(conflict['kind'])}"]
    for hunk in conflict["hunks"]:
        lines.append(f"  at line {hunk['line']}")
        for side in ("old_base", "new_base", "change"):
            lines += [f"    {words(side):8} | {line}" for line in hunk[side].splitlines() or ["(no lines)"]]
    return "\n".join(lines)


@click.command()
@click.argument("change_id", metavar="CHANGE", type=int)
@reports
def revert(change_id: int, as_json: bool) -> None:
    """Open and submit a change that undoes the published CHANGE."""
    change = connect().post(f"/changes/{change_id}/revert")
    _show(change, as_json)
    if change["state"] == "draft" and not as_json:
        say(f"Later edits are in its way. `patchdiff rebase {change['id']}` shows them.")


def _show(change: dict[str, Any], as_json: bool) -> None:
    if as_json:
        say_json(change)
    else:
        revision = f", revision {change['revision']['number']}" if change["revision"] else ""
        say(f"Change {change['id']}{revision}: {words(change['state'])}\n{change['url']}")
