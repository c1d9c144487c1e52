"""`patchdiff blame`."""

import os
from pathlib import Path
from typing import Any

import click

from patchdiff.client.checkout import find_repository
from patchdiff.client.connection import connect
from patchdiff.client.output import reports, say, say_json
from patchdiff.errors import Refusal
from patchdiff.git import top_folder


@click.command()
@click.argument("path")
@click.option("--repo", help="The default is the repository that this folder belongs to.")
@click.option("--commit", help="A commit or branch, instead of the server's working tree.")
@click.option("--line", type=click.IntRange(1), help="Only this line.")
@reports
def blame(path: str, repo: str | None, commit: str | None, line: int | None, as_json: bool) -> None:
    """Show the change, capability, proof and approver behind each line of PATH."""
    connection, checkout = connect(), top_folder(Path.cwd())
    repository = find_repository(connection, repo, checkout)
    roots = [root for root in (Path(repository["path"]), checkout) if root]
    answer = connection.get(f"/repos/{repository['name']}/blame", path=_from_top(path, roots, repo), commit=commit)
    if line:
        answer["stretches"] = [_only(answer, line)]
    if as_json:
        say_json(answer)
        return
    for stretch in answer["stretches"]:
        say(_origin_text(stretch["origin"], answer["path"]))
        say("\n".join(f"{number:>6}  {text}" for number, text in enumerate(stretch["lines"], stretch["start"])))
    for gap in answer["gaps"]:
        say(gap, err=True)


def _from_top(path: str, roots: list[Path], repo: str | None) -> str:
    """Within a checkout, a path starts at the current folder, as git's do."""
    given = Path(os.path.normpath(Path.cwd() / path))
    given = given.parent.resolve() / given.name
    if not repo or os.path.lexists(given):
        for root in sorted(roots, key=lambda root: -len(root.parts)):
            if given.is_relative_to(root):
                return given.relative_to(root).as_posix()
    return os.path.normpath(path)


def _only(answer: dict[str, Any], line: int) -> dict[str, Any]:
    for stretch in answer["stretches"]:
        if stretch["start"] <= line <= stretch["end"]:
            return {**stretch, "start": line, "end": line, "lines": [stretch["lines"][line - stretch["start"]]]}
    raise Refusal("line_absent", f"{answer['path']} has no line {line}.", "Leave out --line to see them all.")


def _origin_text(origin: dict[str, Any] | None, path: str) -> str:
    if origin is None:
        return "No published change wrote this."
    facts = [f"by {origin['author']}"]
    facts += [f"approved by {', '.join(origin['approvers'])}"] if origin["approvers"] else []
    facts += [f"published {origin['published_at'][:10]}" + (f" by the rule {origin['rule']}" if origin["rule"] else "")]
    facts += [f"as {origin['path']}"] if origin["path"] != path else []
    facts += ["matched by content"] if origin["by_content"] else []
    served = "serves no capability"
    if capability := origin["capability"]:
        tests = f" ({', '.join(capability['tests'][:3])})" if capability["tests"] else ""
        served = f"{capability['id']}: {capability['claim']}: {capability['proof']}{tests}"
    return f"Change {origin['change']}: {origin['title']}  {origin['url']}\n  {', '.join(facts)}\n  {served}"
