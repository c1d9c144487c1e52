"""`patchdiff index`."""

import contextlib
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click

from patchdiff.client.checkout import find_repository
from patchdiff.client.connection import Connection, connect
from patchdiff.client.output import EXIT_CODES, reports, say, say_json
from patchdiff.errors import Refusal
from patchdiff.git import top_folder
from patchdiff.progress import progress_line

Command = Callable[..., None]
Row = dict[str, Any]
POLL_SECONDS = 0.5


@click.group()
def index() -> None:
    """Ask the symbol index. SYMBOL is a bare name, a dotted name, or path:Qualified.name."""


def repository_command(function: Command) -> click.Command:
    repo = click.option("--repo", help="The repository's name. Found by itself inside a checkout or worktree.")
    return index.command()(repo(reports(function)))


def query_command(function: Command) -> click.Command:
    function = click.option("--change", type=int, help="Look through this change's overlay.")(function)
    return repository_command(click.option("--refresh", is_flag=True, help="Rescan the working tree first.")(function))


def list_command(function: Command) -> click.Command:
    function = click.option("--limit", type=click.IntRange(1, 1000), default=100, show_default=True)(function)
    return query_command(click.option("--offset", type=click.IntRange(0), default=0)(function))


def _ask(route: str, repo: str | None, as_json: bool, method: str = "GET", **query: Any) -> Row:
    """The answer, printed already if it is wanted as JSON. Progress shows while the server is indexing."""
    connection = connect()
    # The first index of a large repository may take longer than any other call.
    connection.http.timeout.read = None
    name = repo or find_repository(connection, None, top_folder(Path.cwd()))["name"]
    prefix = f"/repos/{quote(name, safe='', errors='replace')}/index"
    answered = threading.Event()
    with progress_line("Indexing") as show:
        threading.Thread(target=_follow, args=[connection, prefix, show, answered], daemon=True).start()
        try:
            answer: Row = connection.send(method, f"{prefix}/{route}", **query).json()
        finally:
            answered.set()
    if as_json:
        say_json(answer)
    return answer


def _follow(connection: Connection, prefix: str, show: Callable[[int, int], None], answered: threading.Event) -> None:
    with contextlib.suppress(Refusal):
        while not answered.wait(POLL_SECONDS):
            state = connection.get(f"{prefix}/status")
            if state["state"] == "indexing" and not answered.is_set():
                show(state["done"], state["total"])


def _list(route: str, line: Callable[[Row], str], options: Row) -> None:
    answer = _ask(route, **options)
    if options["as_json"]:
        return
    for row in answer["results"]:
        say(line(row))
    _say_scope(answer, f"{len(answer['results']):,} of {answer['total']:,}")
    if len(answer.get("matched", ())) > 1:
        say(f"Matched: {', '.join(answer['matched'])}", err=True)
    if suggestions := answer.get("suggestions"):
        say(f"Near names: {', '.join(suggestions['names']) or 'none'}", err=True)
        for hit in suggestions["text_hits"]:
            say(f"  {_hit(hit)}", err=True)


def _say_scope(answer: Row, count: str) -> None:
    """On standard error, so that a pipe gets only the results."""
    skipped = [f"Skipped {file['path']}: {file['why']}." for file in answer["skipped"]]
    say("\n".join([f"{count}, in snapshot {answer['snapshot'][:12]}", *answer["notes"], *skipped]), err=True)


def _hit(row: Row) -> str:
    return f"{row['path']}:{row['line']}: {row['text']}"


def _definition(row: Row) -> str:
    return f"{row['path']}:{row['line']}  {row['kind']} {row['qualified']}".rstrip()


def _reference(row: Row) -> str:
    resolution = row["resolution"] + (f" ({row['reason']})" if row["reason"] else "")
    return f"{row['path']}:{row['line']}:{row['column']}  {row['kind']} {row['name']}  {resolution}"


@list_command
@click.argument("symbol")
def definitions(**options: Any) -> None:
    """Where SYMBOL is defined."""
    _list("definitions", lambda row: f"{_definition(row)}  [{row['provenance']}]  {row['signature']}", options)


@list_command
@click.argument("symbol")
@click.option("--resolution", type=click.Choice(["static", "ambiguous", "dynamic"]), help="Only these.")
@click.option("--kind", help="Only these, such as call or import.")
def references(**options: Any) -> None:
    """The references to SYMBOL, the static ones first."""
    _list("references", lambda row: f"{_reference(row)}  in {row['within'].rpartition(':')[2]}", options)


@list_command
@click.argument("path")
def outgoing(**options: Any) -> None:
    """Every reference that the file PATH makes."""

    def line(row: Row) -> str:
        more = [f"and {row['targets_total'] - 3} more"] if row["targets_total"] > 3 else []
        targets = ", ".join([*(target["symbol"] for target in row["targets"][:3]), *more])
        return f"{_reference(row)}  {targets or row['external']}".rstrip()

    _list("outgoing", line, options)


@list_command
@click.argument("symbol")
@click.option("--depth", type=int, default=2, show_default=True)
def impact(**options: Any) -> None:
    """What depends on SYMBOL, each with its hops."""
    way = "{hops}  {layer:13}  {resolution:9}  {relation:9}"
    _list("impact", lambda row: f"{way.format_map(row)}  {_definition(row)}", options)


@list_command
@click.argument("symbol")
def members(**options: Any) -> None:
    """The members and implementations of SYMBOL, and what is left abstract."""

    def line(row: Row) -> str:
        owner = f"  in {row['of']}" if row["relation"] == "unimplemented" else ""
        return f"{row['relation']:14}  {_definition(row)}{owner}"

    _list("members", line, options)


@list_command
@click.argument("symbol", metavar="SYMBOL_OR_PATH")
def tests(**options: Any) -> None:
    """The tests that reach a symbol or a file."""
    _list("tests", lambda row: f"{row['id']}  ({row['source']}, {row['hops']})", options)


@list_command
@click.argument("q", metavar="TEXT")
@click.option("--regex", is_flag=True, help="TEXT is a regular expression, in Python's syntax.")
@click.option("--ignore-case", "-i", is_flag=True)
@click.option("--path", help="Only in this file or folder.")
def search(**options: Any) -> None:
    """The lines that hold TEXT, in all text files."""
    _list("search", _hit, options)


@query_command
@click.argument("path", required=False)
def health(**options: Any) -> None:
    """How well the index understands the repository, or the folder or file PATH."""
    answer = _ask("health", **options)
    if options["as_json"]:
        return

    def share(value: float | None) -> str:
        return "-" if value is None else f"{value:.1%}"

    say(f"{'sources':>8}{'definitions':>13}{'coverage':>10}{'references':>12}{'resolved':>10}{'generated':>11}")
    for row in [answer, *(child for child in answer["children"] if child["source_files"])]:
        say(
            f"{row['source_files']:8,}{row['definitions']:13,}{share(row['definition_coverage']):>10}"
            f"{row['references']:12,}{share(row['resolution_rate']):>10}{share(row['generated_share']):>11}"
            f"  {row['path'] or '.'}"
        )
    say("References: " + ", ".join(f"{count:,} {kind}" for kind, count in answer["resolutions"].items()))
    stale = answer["staleness"]
    behind = "" if stale["files"] is None else f"; files changed since: {stale['files']:,}"
    say(f"Scanned {stale['seconds_since_scan']:,.0f} s ago{behind}")
    if answer["update_seconds"] is not None:
        say(f"The last update took {answer['update_seconds']} s")
    say("Most referenced:")
    for row in answer["most_referenced"][:10]:
        say(f"{row['references']:8,}  {row['symbol']}")
    _say_scope(answer, f"Digest {answer['digest'][:12]}")


@repository_command
def rebuild(**options: Any) -> None:
    """Parse every file again, and print the index's digest."""
    answer = _ask("rebuild", method="POST", **options)
    if not options["as_json"]:
        is_same = answer["digest"] == answer["previous_digest"]
        say(f"Rebuilt {answer['files']:,} files in {answer['seconds']:.1f} s.")
        say(f"Digest {answer['digest']}, " + ("as before." if is_same else f"was {answer['previous_digest']}."))


@query_command
@click.argument("path", required=False)
def selfcheck(**options: Any) -> None:
    """Insert lines and rename a symbol, in memory, and compare the edges. Exit 1 if one breaks."""
    answer = _ask("selfcheck", **options)
    if not options["as_json"]:
        for experiment in answer["experiments"]:
            outcome = "Broken:" if experiment["broken"] else f"All {experiment['edges']:,} edges hold or follow."
            say(
                "\n  ".join([experiment["summary"], *([outcome] if experiment["edges"] else []), *experiment["broken"]])
            )
        say(f"Selfcheck {answer['status']}.")
    sys.exit(EXIT_CODES[answer["status"]])
