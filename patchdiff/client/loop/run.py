"""`patchdiff run`."""

import contextlib
import fcntl
import math
import os
import sys
import tempfile
from pathlib import Path
from typing import IO, Any

import click

from patchdiff.canonical import sha256_of, storable
from patchdiff.client.checkout import find_repository
from patchdiff.client.connection import Connection, connect
from patchdiff.client.loop.endpoints import OWN_KEY, PROTOCOLS, Endpoint, check_url, key_in, usual_variable
from patchdiff.client.loop.engine import Outcome, run_round
from patchdiff.client.loop.exits import WAITING, Gate, json_option
from patchdiff.client.loop.framing import title_of
from patchdiff.client.loop.journal import Journal, Record, all_steps
from patchdiff.client.loop.limits import Limits
from patchdiff.client.output import say, say_json
from patchdiff.client.tools.session import CLOSED
from patchdiff.client.wait import wait_for_feedback
from patchdiff.errors import Conflict, Refusal
from patchdiff.git import top_folder

COUNT = click.IntRange(1, 10**9)


@click.command(cls=Gate, context_settings={"show_default": True})
@click.argument("requirement", required=False)
@click.option("--repo", help="The repository's name. Found by itself inside a checkout or worktree.")
@click.option("--endpoint", "url", required=True, help="The model server's address, with or without /v1.")
@click.option("--model", required=True)
@click.option("--protocol", "--provider", type=click.Choice(PROTOCOLS), default=PROTOCOLS[0])
@click.option("--key-env", metavar="NAME", help=f"The variable that has the key. Default: {OWN_KEY}, if it is set.")
@click.option("--allow-other-model", is_flag=True, help="Go on if another model answers. The change page says so.")
@click.option("--change", "change_id", type=int, help="Go on with this change, in place of REQUIREMENT.")
@click.option("--new", "is_new", is_flag=True, help="Do not take over a killed run of the same requirement.")
@click.option("--follow", is_flag=True, help="Stay, and start a round whenever a person speaks, until approval.")
@click.option(
    "--budget",
    "--budget-tokens",
    "budget_tokens",
    type=click.IntRange(1, 10**7),
    default=Limits.budget_tokens,
    help="Estimated tokens in one request.",
)
@click.option("--max-turns", type=COUNT, default=Limits.max_turns, help="Requests in one round.")
@click.option("--max-tokens", type=COUNT, default=Limits.max_tokens, help="Tokens in one round.")
@click.option("--reply-tokens", type=COUNT, help="Tokens in one reply. Default: the server's limit; Anthropic 8192.")
@click.option("--retries", type=click.IntRange(0, 10), default=Limits.retries, help="After a bad reply.")
@click.option("--timeout", "seconds", type=click.IntRange(1, 86_400), default=Limits.seconds, help="For one reply.")
@click.option("--tools/--no-tools", default=True, help="Offer tool calls, or ask for a patch in the reply's text.")
@json_option
def run(
    requirement: str | None,
    repo: str | None,
    url: str,
    model: str,
    protocol: str,
    key_env: str | None,
    allow_other_model: bool,
    change_id: int | None,
    is_new: bool,
    follow: bool,
    as_json: bool,
    **limits: Any,
) -> None:
    """Have a model take REQUIREMENT to a change that is ready for review. With - it is read from standard input.

    Exit 0 if ready, 1 over budget, 2 malformed reply, 3 incomplete reply, 4 another model, 5 refused, 6 the endpoint
    failed, 7 stopped, 8 waiting for a person, 64 wrong usage.
    """
    requirement = storable(sys.stdin.read() if requirement == "-" else requirement or "").strip()
    if not requirement and change_id is None:
        raise click.UsageError("Give a REQUIREMENT, or --change.")
    if not 0 < len(model.strip()) <= 200:
        raise click.UsageError("--model needs a name of up to 200 characters.")
    check_url(url)
    endpoint = Endpoint(url, protocol, model.strip(), key_in(key_env or usual_variable(url)), allow_other_model)
    connection = connect()
    change, hold = _change_for(connection, endpoint, endpoint.without_key(requirement), repo, change_id, is_new)
    say(f"Change {change['id']}: {change['url']}", err=True)
    with hold:
        try:
            outcome = _rounds(connection, change["id"], endpoint, Limits(**limits), follow)
        except Refusal as refusal:
            refusal.details |= {"change": change["id"], "url": change["url"]}
            refusal.next_action += f"\nTo go on with this change, run again with --change {change['id']}."
            raise
    _show(connection, change["id"], outcome, as_json)
    sys.exit(0 if outcome.status == "ready" else WAITING)


def _change_for(
    connection: Connection, endpoint: Endpoint, requirement: str, repo: str | None, number: int | None, is_new: bool
) -> tuple[dict[str, Any], IO[bytes]]:
    if number is not None:
        change = connection.get(f"/changes/{number}")
        if requirement not in ("", change["requirement"]):
            raise click.UsageError(f"Change {number} has another requirement. To add to it, comment on the change.")
    else:
        name = find_repository(connection, repo, top_folder(Path.cwd()))["name"]
        for change in () if is_new else _killed_runs(connection, name, requirement, endpoint.model):
            if hold := _hold(connection, change["id"]):
                say("Taking over a run of this requirement that did not end. --new starts afresh.", err=True)
                return change, hold
        change = connection.post(f"/repos/{name}/changes", title=title_of(requirement), requirement=requirement)
    if hold := _hold(connection, change["id"]):
        return change, hold
    raise Conflict("loop_running", f"Another run is working on change {change['id']}.", "Wait for it, or end it.")


def _killed_runs(connection: Connection, repository: str, requirement: str, model: str) -> list[dict[str, Any]]:
    """The caller's own, whose last round has no report."""
    found = []
    for change in connection.get("/changes", repo=repository, limit=200)["results"]:
        if change["title"] == title_of(requirement) and change["state"] not in CLOSED:
            steps = all_steps(connection, change["id"])
            is_killed = steps and steps[-1]["step"] != "report"
            is_alike = all(step.get("model_requested", model) == model for step in steps)
            if is_killed and is_alike and connection.get(f"/changes/{change['id']}")["requirement"] == requirement:
                found.append(change)
    return found


def _hold(connection: Connection, change_id: int) -> IO[bytes] | None:
    """A lock that ends with its process, and so tells a killed run from a running one on this machine."""
    name = sha256_of(f"{os.geteuid()} {connection.url} {change_id}".encode())[:24]
    path = Path(tempfile.gettempdir()) / f"patchdiff-run-{name}.lock"
    hold = os.fdopen(os.open(path, os.O_CREAT | os.O_WRONLY | os.O_NOFOLLOW, 0o600), "wb")
    with contextlib.suppress(BlockingIOError):
        fcntl.flock(hold, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return hold
    hold.close()
    return None


def _rounds(connection: Connection, change_id: int, endpoint: Endpoint, limits: Limits, follow: bool) -> Outcome:
    cursor = 0
    while True:
        journal = Journal(connection, change_id, _tell)
        cursor = journal.get("/feedback", after=cursor)["cursor"]
        outcome = run_round(journal, endpoint, limits)
        if not follow or journal.get()["state"] in ("approved", "published"):
            return outcome
        say("Waiting for a person.", err=True)
        wait_for_feedback(connection, change_id, cursor, math.inf)


def _tell(record: Record) -> None:
    if record["summary"] and record["step"] != "report":
        tokens = record.get("prompt_tokens", 0) + record.get("completion_tokens", 0)
        cost = f" ({tokens:,} tokens, {record['milliseconds'] / 1000:.1f} s)" if tokens else ""
        say(f"{record['step']:8}{record['status']:8} {record['summary']}{cost}", err=True)
    for warning in record.get("warnings", ()):
        say(f"warning: {warning}", err=True)


def _show(connection: Connection, change_id: int, outcome: Outcome, as_json: bool) -> None:
    change = connection.get(f"/changes/{change_id}")
    if as_json:
        say_json(change | {"outcome": outcome._asdict(), "steps": all_steps(connection, change_id)})
        return
    if outcome.status == "ready":
        say(connection.send("GET", f"/changes/{change_id}/delivery-note.md").text)
    say(f"{outcome.message}\nChange {change_id}: {change['url']}")
