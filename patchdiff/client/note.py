"""`patchdiff note`."""

import click

from patchdiff.client.connection import connect
from patchdiff.client.output import reports, say, say_json


@click.command()
@click.argument("change", type=int)
@click.option("--revision", type=int, help="The default is the latest.")
@reports
def note(change: int, revision: int | None, as_json: bool) -> None:
    """Print the delivery note of CHANGE as Markdown."""
    path = f"/changes/{change}/delivery-note"
    if as_json:
        say_json(connect().get(path, revision=revision))
    else:
        say(connect().send("GET", f"{path}.md", revision=revision).text.rstrip())
