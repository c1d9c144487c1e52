"""`patchdiff check`."""

import sys

import click

from patchdiff.client.connection import connect
from patchdiff.client.output import EXIT_CODES, findings_lines, reports, say, say_json


@click.command()
@click.argument("change", type=int)
@click.option("--fix", "fixes", multiple=True, help="First apply revert_outside_plan or restore_formatting.")
@reports
def check(change: int, fixes: tuple[str, ...], as_json: bool) -> None:
    """Run the instant checks on CHANGE without submitting it. Exit 0 if passed, 1 if failed, 4 if incomplete."""
    connection = connect()
    for fix in fixes:
        connection.post(f"/changes/{change}/fixes", fix=fix)
    checked = connection.get(f"/changes/{change}/checks")
    if as_json:
        say_json(checked)
    else:
        say("\n".join([f"Checks {checked['status']}", *findings_lines(checked)]))
    sys.exit(EXIT_CODES[checked["status"]])
