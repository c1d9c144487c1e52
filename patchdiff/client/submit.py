"""`patchdiff submit`."""

import base64
import contextlib
import sys
from pathlib import Path
from typing import IO, Any

import click

from patchdiff.client.checkout import (
    base_of_patch,
    branch_named,
    find_repository,
    fork_point,
    is_related,
    own_difference,
)
from patchdiff.client.connection import Connection, connect
from patchdiff.client.output import EXIT_CODES, place_of, reports, say, say_json, verification_text
from patchdiff.documents import read_document
from patchdiff.errors import Refusal
from patchdiff.git import top_folder


@click.command()
@click.argument("file", type=click.File("rb"), required=False)
@click.option("--title", help="What the change does. Needed for a new change.")
@click.option("--requirement", help="What was asked for, for the reviewer.")
@click.option("--repo", help="The repository's name. Found by itself inside a checkout or worktree.")
@click.option("--change", "change_id", type=int, help="Replace this change's content, as a new revision.")
@click.option(
    "--from-git",
    "ref",
    is_flag=False,
    flag_value="",
    metavar="[REF]",
    help="Send this checkout's own work since it left REF (default: the registered checkout), untracked files too.",
)
@click.option("--plan", "plan_file", type=click.File("rb"), help="The change's plan, as JSON or YAML.")
@click.option("--wait", is_flag=True, help="Wait for the verdict. Exit 0 if passed, 1 if failed, 4 if incomplete.")
@reports
def submit(
    file: IO[bytes] | None,
    title: str | None,
    requirement: str | None,
    repo: str | None,
    change_id: int | None,
    ref: str | None,
    plan_file: IO[bytes] | None,
    wait: bool,
    as_json: bool,
) -> None:
    """Submit a patch from FILE, standard input or git, for verification and review."""
    if not title and change_id is None:
        raise click.UsageError("A new change needs --title.")
    if file and ref is not None:
        raise click.UsageError("Give either FILE or --from-git.")
    if not file and ref is None and sys.stdin.isatty():
        raise click.UsageError("Give a patch as FILE or on standard input, or use --from-git.")
    plan = plan_from(plan_file) if plan_file else None
    connection, checkout = connect(), top_folder(Path.cwd())
    if change_id is not None:
        repo = connection.get(f"/changes/{change_id}")["repository"]
    repository = find_repository(connection, repo, checkout)
    patch, base_commit = _read_patch(file, ref, checkout, repository)
    if change_id is None:
        opening = {"title": title, "requirement": requirement, "base_commit": base_commit, "plan": plan}
        if ref and checkout:
            opening["branch"] = branch_named(checkout, ref, repository)
        change_id = _open_with(connection, repository["name"], opening, patch)
    else:
        if plan is not None:
            connection.send("PUT", f"/changes/{change_id}/plan", plan)
        _send_patch(connection, change_id, title or "New revision", patch, reset=True, base_commit=base_commit)
        if requirement:
            connection.send("PATCH", f"/changes/{change_id}", {"requirement": requirement})
    change = connection.post(f"/changes/{change_id}/submit")
    if not as_json:
        say(f"Change {change['id']}, revision {change['revision']['number']}: {change['url']}")
        for notice in notices(change):
            say(notice, err=True)
    if not wait:
        if as_json:
            say_json(change)
        return
    verification = wait_for_verdict(connection, change_id)
    if as_json:
        say_json(connection.get(f"/changes/{change_id}") | {"verification": verification})
    else:
        say(verification_text(verification))
    sys.exit(EXIT_CODES[verification["status"]])


def plan_from(file: IO[bytes]) -> Any:
    """An empty file is an empty plan, which the server refuses, and not a plan left out."""
    return read_document(file.read(), "The plan", "plan_invalid") or {}


def notices(change: dict[str, Any]) -> list[str]:
    overlaps = [f"overlap: change {one['change']} has {one['how']} {one['symbol']} too" for one in change["overlaps"]]
    return [*overlaps, *(f"lesson: {lesson}" for lesson in change["lessons"])]


def _read_patch(
    file: IO[bytes] | None, ref: str | None, checkout: Path | None, repository: dict[str, Any]
) -> tuple[bytes, str | None]:
    if ref is None:
        patch = (file or sys.stdin.buffer).read()
        is_inside = checkout is not None and is_related(checkout, repository)
        base = base_of_patch(checkout, patch, repository) if checkout and is_inside else None
    elif checkout is None:
        raise Refusal("not_a_repository", "--from-git needs a git checkout.", "Run it inside your worktree.")
    else:
        base = fork_point(checkout, ref, repository)
        patch = own_difference(checkout, base)
    if not patch.strip():
        message = "The patch is empty." if ref is None else f"This checkout does not differ from {base}."
        raise Refusal("change_empty", message, "Make your edits first. For committed work, use --from-git REF.")
    return patch, base


def _send_patch(connection: Connection, change_id: int, intent: str, patch: bytes, **options: Any) -> None:
    operation = {"op": "patch", "base64": base64.b64encode(patch).decode()}
    answer = connection.post(f"/changes/{change_id}/transactions", intent=intent, operations=[operation], **options)
    for warning in answer["warnings"]:
        say(f"warning: {place_of(warning)}: {warning['message']} [{warning['code']}]", err=True)


def _open_with(connection: Connection, repository: str, opening: dict[str, Any], patch: bytes) -> int:
    change_id: int = connection.post(f"/repos/{repository}/changes", **opening)["id"]
    try:
        _send_patch(connection, change_id, opening["title"], patch)
    except Refusal:
        # The rejection stays in the log; an empty draft should not stay in the reviewers' list.
        with contextlib.suppress(Refusal):
            connection.post(f"/changes/{change_id}/abandon")
        raise
    return change_id


def wait_for_verdict(connection: Connection, change_id: int) -> dict[str, Any]:
    until = "first_failure"
    while True:
        verification: dict[str, Any] = connection.get(f"/changes/{change_id}/verification", wait=60, until=until)
        if verification["status"] not in ("queued", "running"):
            return verification
        if until != "verdict" and (red := verification["first_failure"]):
            say(f"First failure, which may still prove flaky: {red['test']}", err=True)
            until = "verdict"
