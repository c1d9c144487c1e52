"""`patchdiff list`, `status`, `show`, `diff` and `abandon`."""

import sys
from pathlib import Path
from typing import Any

import click

from patchdiff.client.checkout import find_repository
from patchdiff.client.connection import Connection, connect
from patchdiff.client.output import EXIT_CODES, indented, reports, say, say_json, verification_text
from patchdiff.client.submit import notices, wait_for_verdict
from patchdiff.client.wait import thread_lines
from patchdiff.errors import NotFound
from patchdiff.git import top_folder
from patchdiff.wording import words

OUTCOMES = {
    "draft": "queued",
    "verifying": "running",
    "needs_work": "failed",
    "approved": "passed",
    "published": "passed",
    "rejected": "failed",
    "abandoned": "failed",
}
change_argument = click.argument("number", metavar="[CHANGE]", type=int, required=False)


@click.command("list")
@click.option("--repo", help="Only this repository. Inside a checkout or worktree, that one by default.")
@click.option("--state", help="Only this state, such as in_review.")
@click.option("--all", "closed_too", is_flag=True, help="Published, rejected and abandoned changes too.")
@click.option("--mine", is_flag=True, help="Only those that you opened.")
@click.option("--limit", type=click.IntRange(1, 1000), default=50, show_default=True)
@reports
def list_changes(repo: str | None, state: str | None, closed_too: bool, mine: bool, limit: int, as_json: bool) -> None:
    """List the open changes, newest first."""
    connection = connect()
    found = connection.get(
        "/changes",
        repo=repo or _repository_here(connection),
        state=state,
        open=None if state or closed_too else True,
        mine=mine,
        limit=limit,
    )
    if as_json:
        say_json(found)
        return
    rows = [(str(one["id"]), one["state"], one["repository"], one["author"], one["title"]) for one in found["results"]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [" ".join("  ".join(map(str.ljust, row, widths)).splitlines()).rstrip() for row in rows]
    if found["next"]:
        lines.append(f"{found['total'] - len(rows)} older ones are left out. Raise --limit to see them.")
    say("\n".join(lines) or "There are no such changes.")


def _repository_here(connection: Connection) -> str | None:
    try:
        return find_repository(connection, None, checkout)["name"] if (checkout := top_folder(Path.cwd())) else None
    except NotFound:
        return None


def _number_of(connection: Connection, number: int | None) -> int:
    if number is not None:
        return number
    if latest := connection.get("/changes", repo=_repository_here(connection), mine=True, limit=1)["results"]:
        return int(latest[0]["id"])
    raise NotFound("change_not_found", "You have opened no change here.", "Name one from `patchdiff list`.")


def _standing(connection: Connection, number: int) -> dict[str, Any]:
    change: dict[str, Any] = connection.get(f"/changes/{number}")
    # A draft's last verification is about other bytes.
    is_verified = change["revision"] and change["state"] != "draft"
    return change | {"verification": connection.get(f"/changes/{number}/verification") if is_verified else None}


def _standing_lines(change: dict[str, Any]) -> list[str]:
    revision = f", revision {change['revision']['number']}" if change["revision"] else ""
    lines = [f"Change {change['id']}{revision}, {words(change['state'])}: {change['title']}", change["url"]]
    lines += [f"  {blocker['message']}" for blocker in change["blockers"]]
    return lines + ([verification_text(change["verification"])] if change["verification"] else [])


@click.command()
@change_argument
@click.option("--wait", is_flag=True, help="First wait for a running verification to end.")
@reports
def status(number: int | None, wait: bool, as_json: bool) -> None:
    """Print the state and verdict of CHANGE, by default your latest.

    Exit 0 if it passed, is approved or is published; 1 if it needs work or was given up; 3 while it is a draft or being
    verified; 4 if it is in review with an incomplete verification.
    """
    connection = connect()
    change = _standing(connection, number := _number_of(connection, number))
    if wait and change["state"] == "verifying":
        wait_for_verdict(connection, number)
        change = _standing(connection, number)
    if as_json:
        say_json(change)
    else:
        say("\n".join(_standing_lines(change)))
    is_incomplete = change["verification"] and change["verification"]["status"] == "incomplete"
    sys.exit(EXIT_CODES[OUTCOMES.get(change["state"], "incomplete" if is_incomplete else "passed")])


@click.command()
@change_argument
@reports
def show(number: int | None, as_json: bool) -> None:
    """Print CHANGE, by default your latest: requirement, files, verdict, open questions and unresolved threads."""
    connection = connect()
    change = _standing(connection, number := _number_of(connection, number))
    change["threads"] = connection.get(f"/changes/{number}/threads", resolved=False, limit=1000)["results"]
    change["ambiguities"] = connection.get(f"/changes/{number}/ambiguities", open=True, limit=1000)["results"]
    if as_json:
        say_json(change)
        return
    meant_for = f", for the branch {change['branch']}" if change["branch"] else ""
    lines = [*_standing_lines(change), *notices(change), f"By {change['author']} in {change['repository']}{meant_for}"]
    parts = {
        "Requirement": indented(change["requirement"]),
        "Files": [f"  {file['status']} {_paths(file)}" for file in change["files"]],
        "Open ambiguities": [line for one in change["ambiguities"] for line in indented(f"{one['id']}: {one['text']}")],
        "Unresolved threads": [f"  {line}" for thread in change["threads"] for line in thread_lines(thread)],
    }
    say("\n".join(lines + [line for title, rows in parts.items() if rows for line in (title, *rows)]))


def _paths(file: dict[str, Any]) -> str:
    return f"{file['old_path']} -> {file['path']}" if file["status"] == "renamed" else str(file["path"])


@click.command()
@change_argument
@click.option("--layer", help="Only what this layer did.")
@reports
def diff(number: int | None, layer: str | None, as_json: bool) -> None:
    """Print CHANGE, by default your latest, as a patch that `git apply` takes."""
    connection = connect()
    patch = connection.send("GET", f"/changes/{(number := _number_of(connection, number))}/diff", layer=layer).content
    if as_json:
        say_json({"id": number, "diff": patch.decode(errors="backslashreplace")})
    elif sys.stdout.isatty():
        say(patch.decode(errors="backslashreplace").removesuffix("\n"))
    else:
        sys.stdout.buffer.write(patch)


@click.command()
@click.argument("number", metavar="CHANGE", type=int)
@reports
def abandon(number: int, as_json: bool) -> None:
    """Close CHANGE without publishing it. It stays in the ledger."""
    change = connect().post(f"/changes/{number}/abandon")
    if as_json:
        say_json(change)
    else:
        say(f"Change {number} is abandoned.")
