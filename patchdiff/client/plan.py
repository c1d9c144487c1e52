"""`patchdiff plan`."""

from pathlib import Path
from typing import IO, Any

import click
import yaml

from patchdiff.client.checkout import find_repository
from patchdiff.client.connection import connect
from patchdiff.client.output import reports, say, say_json
from patchdiff.client.submit import notices, plan_from
from patchdiff.git import top_folder
from patchdiff.wording import words

PARTS = ("capabilities", "actions", "not_doing", "migration_note")


@click.group()
def plan() -> None:
    """Draft, send, read and review a change's plan."""


@plan.command("set")
@click.argument("file", type=click.File("rb"))
@click.option("--change", "change_id", type=int, help="Give this change a new plan.")
@click.option("--title", help="Open a change with this title, which has a plan and no code yet.")
@click.option("--requirement", help="What was asked for, for the reviewer.")
@click.option("--repo", help="The repository's name. Found by itself inside a checkout or worktree.")
@reports
def set_plan(
    file: IO[bytes], change_id: int | None, title: str | None, requirement: str | None, repo: str | None, as_json: bool
) -> None:
    """Send the plan in FILE, as JSON or YAML. `-` is standard input."""
    if (change_id is None) == (not title):
        raise click.UsageError("Give either --change, or --title for a new change.")
    connection, given = connect(), plan_from(file)
    if change_id is None:
        name = find_repository(connection, repo, top_folder(Path.cwd()))["name"]
        change_id = connection.post(f"/repos/{name}/changes", title=title, requirement=requirement, plan=given)["id"]
    else:
        connection.send("PUT", f"/changes/{change_id}/plan", given)
    change, sent = connection.get(f"/changes/{change_id}"), connection.get(f"/changes/{change_id}/plan")
    if as_json:
        say_json(change | {"plan": sent})
    else:
        say("\n".join([f"Change {change_id}: {change['url']}/plan", *standing(sent), *notices(change)]))


@plan.command()
@click.argument("change", type=int)
@click.option("--revision", type=int, help="The plan that this revision was submitted with.")
@reports
def show(change: int, revision: int | None, as_json: bool) -> None:
    """Print the plan of CHANGE as YAML, with its standing and risk as comments."""
    found = connect().get(f"/changes/{change}/plan", revision=revision)
    if as_json:
        say_json(found)
    else:
        say(_as_yaml(found, standing(found)))


@plan.command()
@click.argument("seeds", metavar="SYMBOL[=SIGNATURE]...", nargs=-1, required=True)
@click.option("--change", "change_id", type=int, help="See through this change's edits.")
@click.option("--repo", help="The repository's name. Found by itself inside a checkout or worktree.")
@reports
def draft(seeds: tuple[str, ...], change_id: int | None, repo: str | None, as_json: bool) -> None:
    """Print the server's draft of a plan for changing these symbols, such as 'refund=refund(order, amount)'."""
    connection = connect()
    if change_id is None:
        where = f"/repos/{find_repository(connection, repo, top_folder(Path.cwd()))['name']}"
    else:
        where = f"/changes/{change_id}"
    asked = [dict(zip(("symbol", "signature"), seed.split("=", 1), strict=False)) for seed in seeds]
    found = connection.post(f"{where}/plan/draft", seeds=asked)
    if as_json:
        say_json(found)
    else:
        say(_as_yaml(found, found["notes"]))


@plan.command()
@click.argument("change", type=int)
@click.argument("verdict", type=click.Choice(["approve", "request_changes", "reject"]))
@click.option("--digest", required=True, help="Of the plan that you read, as `plan show` prints it.")
@click.option("--message", help="For the agent.")
@reports
def review(change: int, verdict: str, digest: str, message: str | None, as_json: bool) -> None:
    """Give a reviewer's VERDICT on the plan of CHANGE."""
    found = connect().post(f"/changes/{change}/plan/reviews", verdict=verdict, digest=digest, message=message)
    lines = [f"Change {change}: {words(found['state'])}", *(f"  {b['message']}" for b in found["blockers"])]
    if as_json:
        say_json(found)
    else:
        say("\n".join(lines))


def standing(found: dict[str, Any]) -> list[str]:
    risk = found["risk"]
    declared = f"Plan {found['version']}, {words(found['status'])}, digest {found['digest']}"
    return [
        "Plan derived from the diff" if found["derived"] else declared,
        *(f"  {one['reviewer']}: {one['message']}" for one in found["reviews"] if one["message"]),
        f"Risk {risk['level']}" + (f", which needs {', '.join(risk['demands'])}" if risk["demands"] else ""),
        *(f"  {reason['level']}: {reason['text']}" for reason in risk["reasons"]),
    ]


def _as_yaml(found: dict[str, Any], remarks: list[str]) -> str:
    """What `plan set` takes back."""
    document = {
        part: value if isinstance(value, str) else [{name: v for name, v in item.items() if v} for item in value]
        for part in PARTS
        if (value := found[part])
    }
    comments = "".join(f"# {line}\n" for remark in remarks for line in remark.splitlines())
    return comments + yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=120).rstrip()
