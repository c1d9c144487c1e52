"""`patchdiff resume`, `dead-end` and `lessons`."""

from pathlib import Path
from typing import Any

import click

from patchdiff.client.checkout import find_repository
from patchdiff.client.connection import connect
from patchdiff.client.output import layer_status, reports, say, say_json
from patchdiff.client.plan import standing
from patchdiff.client.submit import notices
from patchdiff.git import top_folder
from patchdiff.wording import words


@click.command()
@click.argument("change", type=int)
@click.option("--unstop", metavar="MESSAGE", help="As a reviewer, let a stopped change go on, and tell its agent this.")
@reports
def resume(change: int, unstop: str | None, as_json: bool) -> None:
    """Print all that is needed to take CHANGE over."""
    connection, path = connect(), f"/changes/{change}/resume"
    found = connection.get(path) if unstop is None else connection.post(path, message=unstop)
    if as_json:
        say_json(found)
    else:
        say(_resume_text(found))


def _resume_text(found: dict[str, Any]) -> str:
    verification = found["verification"] or {"layers": [], "findings": []}
    parts = {
        "Goal": found["goal"].splitlines(),
        "Capabilities": [
            f"{one['id']} {words(one['status'])}, {one['proof'] or 'not verified'}: {one['claim']}"
            for one in found["capabilities"]
        ],
        "Still to edit": [
            f"{action['path']} {action['symbol']}" for one in found["capabilities"] for action in one["remaining"]
        ],
        "Layers": [f"{one['name'] or '(open)'}: {one['transactions']} transactions" for one in found["layers"]],
        "Files": [f"{file['status']} {file['path']}, version {file['version']}" for file in found["files"]],
        "Last verification": [
            *(f"{layer['name']}: {layer_status(layer)}" for layer in verification["layers"]),
            *(f"{one['severity']} {one['code']}: {one['message'].splitlines()[0]}" for one in verification["findings"]),
        ],
        "Open questions": [question["text"] for question in found["open_questions"]],
        "Unresolved threads": [f"{one['id']}: {one['comments'][-1]['body']}" for one in found["threads"]],
        "Messages": [f"{one['by']} ({one['kind']}): {one['message']}" for one in found["messages"]],
        "Dead ends": [
            one["what"] + (f" (failed at {one['where']})" if one["where"] else "") + f": {one['why']}"
            for one in found["dead_ends"]
        ],
    }
    lines = [f"Change {found['id']}: {words(found['state'])}", *standing(found["plan"])]
    for title, rows in parts.items():
        lines += [title, *(f"  {row}".rstrip() for row in rows)] if rows else []
    return "\n".join([*lines, *notices(found), f"Next: {found['next_action']}"])


@click.command("dead-end")
@click.argument("change", type=int)
@click.option("--what", required=True, help="What was tried.")
@click.option("--where", help="Where it failed.")
@click.option("--why", required=True, help="Why it is ruled out.")
@click.option("--capability", help="The id of the capability that it was for.")
@reports
def dead_end(change: int, as_json: bool, **told: str | None) -> None:
    """Record an approach to CHANGE that is ruled out, so that no one tries it again."""
    found = connect().post(f"/changes/{change}/dead-ends", **told)
    if as_json:
        say_json(found)
    else:
        say(f"Recorded as dead end {found['id']}.")


@click.command()
@click.option("--repo", help="The repository's name. Found by itself inside a checkout or worktree.")
@click.option("--add", "text", help="As a lead, add this lesson.")
@click.option("--remove", "number", type=int, help="As a lead, remove the lesson with this number.")
@reports
def lessons(repo: str | None, text: str | None, number: int | None, as_json: bool) -> None:
    """Print what a lead wants agents to know, and the recurring findings that are offered as lessons."""
    connection = connect()
    name = find_repository(connection, repo, top_folder(Path.cwd()))["name"]
    path, offered = f"/repos/{name}/lessons", f"/repos/{name}/lesson-offers"
    if text is not None:
        connection.post(path, text=text)
    if number is not None:
        connection.send("PATCH", f"{path}/{number}", {"text": ""})
    adopted, offers = (connection.get(address, limit=1000)["results"] for address in (path, offered))
    lines = [f"{lesson['id']}: {lesson['text']}" for lesson in adopted]
    lines += [f"offered, after {offer['changes']} changes: {offer['text']}" for offer in offers]
    if as_json:
        say_json({"lessons": adopted, "offers": offers})
    else:
        say("\n".join(lines) or "There are no lessons.")
