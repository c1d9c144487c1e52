"""`patchdiff reply`, `ask`, `answer` and `review`."""

import click

from patchdiff.client.connection import connect
from patchdiff.client.output import reports, say, say_json
from patchdiff.errors import Conflict
from patchdiff.wording import words


@click.command()
@click.argument("change", type=int)
@click.argument("thread", type=int)
@click.argument("text")
@reports
def reply(change: int, thread: int, text: str, as_json: bool) -> None:
    """Answer THREAD of CHANGE with TEXT, in Markdown."""
    answered = connect().post(f"/changes/{change}/threads/{thread}/comments", body=text)
    if as_json:
        say_json(answered)
    else:
        say(f"Sent to thread {thread}.")


@click.command()
@click.argument("change", type=int)
@click.argument("text")
@click.option("--option", "options", multiple=True, help="An answer to pick from. Give it once for each.")
@click.option("--path", help="The file that the question is about.")
@click.option("--line", type=int)
@reports
def ask(change: int, text: str, options: tuple[str, ...], path: str | None, line: int | None, as_json: bool) -> None:
    """Ask a person a question about CHANGE. It blocks approval until it is answered."""
    asked = connect().post(f"/changes/{change}/ambiguities", text=text, options=options, path=path, line=line)
    if as_json:
        say_json(asked)
    else:
        say(f"Asked as question {asked['id']}. `patchdiff wait {change}` prints the answer.")


@click.command()
@click.argument("change", type=int)
@click.argument("question", type=int)
@click.argument("text")
@reports
def answer(change: int, question: int, text: str, as_json: bool) -> None:
    """As a reviewer, answer an agent's QUESTION on CHANGE."""
    answered = connect().post(f"/changes/{change}/ambiguities/{question}/answer", message=text)
    if as_json:
        say_json(answered)
    else:
        say(f"Question {question} is answered.")


@click.command()
@click.argument("change", type=int)
@click.argument("verdict", type=click.Choice(["approve", "request-changes", "request_changes", "reject"]))
@click.option("--revision", type=int, required=True, help="The revision that you read. A newer one is not reviewed.")
@click.option("--message", help="For the agent and the trail.")
@click.option("--waive", type=int, multiple=True, help="A finding that you accept, by its id. Needs --message.")
@reports
def review(
    change: int, verdict: str, revision: int, message: str | None, waive: tuple[int, ...], as_json: bool
) -> None:
    """As a reviewer, give a verdict on CHANGE."""
    connection = connect()
    latest = connection.get(f"/changes/{change}")["revision"]
    if not latest or latest["number"] != revision:
        problem = f"The latest revision is {latest['number']}." if latest else "The change has no revision."
        raise Conflict("revision_outdated", problem, f"Read it with `patchdiff show {change}` and `diff` first.")
    digest = latest["digest"]
    sent = connection.post(
        f"/changes/{change}/reviews", verdict=verdict.replace("-", "_"), digest=digest, message=message, waive=waive
    )
    if as_json:
        say_json(sent)
    else:
        say("\n".join([f"Change {change}: {words(sent['state'])}", *(f"  {b['message']}" for b in sent["blockers"])]))
