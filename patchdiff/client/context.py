"""`patchdiff context` and `hypothesis`."""

import re
import sys
from pathlib import Path
from typing import IO, Any

import click

from patchdiff.client.checkout import find_repository
from patchdiff.client.connection import connect
from patchdiff.client.output import EXIT_CODES, indented, reports, say, say_json
from patchdiff.git import top_folder

RANGE = re.compile(r"(.+):(\d+)(?:-(\d+))?")
OUTCOMES = {"confirmed": "failed", "refuted": "passed", "inconclusive": "incomplete", "pending": "running"}


@click.command()
@click.argument("requirement", required=False)
@click.option("--repo", help="The repository's name. Found by itself inside a checkout or worktree.")
@click.option("--change", type=int, help="Look through this change's edits. Its requirement is the default.")
@click.option("--budget", "budget_tokens", type=click.IntRange(1), help="In estimated tokens. Default: 12,000.")
@click.option("--kind", type=click.Choice(["fix", "feature", "refactor", "interface", "test"]), help="Shifts quotas.")
@click.option("--outline", is_flag=True, help="The first stage: signatures and skeletons only.")
@click.option("--symbol", "symbols", multiple=True, help="Include this definition whole.")
@click.option("--path", "paths", multiple=True, help="Include this file whole. With --verifier, only its diff.")
@click.option("--accept", "acceptance", multiple=True, help="An acceptance criterion.")
@click.option("--contracts-from", multiple=True, metavar="REPO", help="Add another repository's declarations.")
@click.option("--only", "files", multiple=True, metavar="PATH[:FIRST-LAST]", help="A manifest of exactly these.")
@click.option("--verifier", is_flag=True, help="The pack for an independent verifier of --change.")
@reports
def context(
    repo: str | None, change: int | None, files: tuple[str, ...], verifier: bool, as_json: bool, **order: Any
) -> None:
    """Print the code that REQUIREMENT needs, or with - that on standard input. The receipt goes to standard error."""
    order["stage"] = "outline" if order.pop("outline") else None
    order = {name: value for name, value in order.items() if value}
    if verifier and (change is None or files or order.keys() - {"budget_tokens", "paths"}):
        raise click.UsageError("--verifier needs --change, and takes only --budget and --path besides.")
    if files and order.keys() - {"requirement", "budget_tokens", "acceptance"}:
        raise click.UsageError("--only takes REQUIREMENT, --budget and --accept, and nothing that chooses code.")
    if order.get("requirement") == "-":
        order["requirement"] = sys.stdin.buffer.read().decode(errors="replace")
    connection = connect()
    place = f"/changes/{change}"
    if change is None:
        place = f"/repos/{find_repository(connection, repo, top_folder(Path.cwd()))['name']}"
    if verifier:
        query = {"budget_tokens": order.get("budget_tokens"), "path": order.get("paths")}
        pack = connection.get(f"{place}/verifier-pack", **query)
    elif files:
        pack = connection.post(f"{place}/manifests", files=list(map(_wanted, files)), **order)
    else:
        pack = connection.post(f"{place}/context", **order)
    if as_json:
        say_json(pack)
        return
    if sys.stdout.isatty():
        say(pack["text"])
    else:
        # The very bytes that the receipt's hash is of.
        sys.stdout.buffer.write(pack["text"].encode())
        sys.stdout.buffer.flush()
    say(_receipt_text(pack["receipt"]), err=True)


def _wanted(file: str) -> dict[str, Any]:
    if found := RANGE.fullmatch(file):
        return {"path": found[1], "start_line": int(found[2]), "end_line": int(found[3] or found[2])}
    return {"path": file}


def _receipt_text(receipt: dict[str, Any]) -> str:
    layers = ", ".join(f"{one['layer']} {one['used_tokens']:,}" for one in receipt["layers"] if one["used_tokens"])
    return (
        f"Receipt {receipt['id']}: {receipt['characters']:,} characters, an estimated "
        f"{receipt['estimated_tokens']:,} of {receipt['budget_tokens']:,} tokens ({layers})\n"
        f"SHA-256 {receipt['sha256']}, base commit {receipt['base_commit'][:12] or 'none'}\n"
        f"Ends with {receipt['tail']!r}"
    )


@click.command()
@click.argument("change", type=int)
@click.argument("statement")
@click.option("--test", "file", type=click.File("rb"), required=True, help="A test that fails if STATEMENT is right.")
@click.option("--as", "path", metavar="PATH", help="Its path in the repository. Default: as given in --test.")
@reports
def hypothesis(change: int, statement: str, file: IO[bytes], path: str | None, as_json: bool) -> None:
    """As a verifier of CHANGE, have the server run a test of what you believe is wrong with it.

    Exit 0 if the test passes on the revision, 1 if it fails, and otherwise as for an incomplete verification.
    """
    connection, route = connect(), f"/changes/{change}/hypotheses"
    text = file.read().decode(errors="replace")
    found = connection.post(route, statement=statement, test_path=path or file.name, test_text=text)
    while found["result"] == "pending":
        [found] = [one for one in connection.get(route, wait=10, limit=1000)["results"] if one["id"] == found["id"]]
    if as_json:
        say_json(found)
    else:
        say("\n".join(hypothesis_lines(found)))
    sys.exit(EXIT_CODES[OUTCOMES[found["result"]]])


def hypothesis_lines(found: dict[str, Any]) -> list[str]:
    lines = [f"Hypothesis {found['id']} by {found['by']}, on revision {found['revision']}: {found['result']}"]
    lines += [*indented(found["statement"], "  > "), *indented(found["summary"])]
    for test in (found["on_revision"] or {}).get("tests", ()):
        lines += [f"  {test['id']}:", *indented(test["message"], "    ")] if test["message"] else []
    if found["result"] == "confirmed":
        lines += [f"  {found['test_path']}:", *indented(found["test_text"] or "", "    ")]
    return lines
