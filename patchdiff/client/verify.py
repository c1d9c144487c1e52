"""`patchdiff verify`."""

import sys
from typing import Any

import click

from patchdiff.client.connection import Connection, connect
from patchdiff.client.output import EXIT_CODES, layer_status, reports, say, say_json, verification_text
from patchdiff.client.tools.replies import PENDING


@click.command()
@click.argument("change", type=int)
@click.option("--draft", is_flag=True, help="Only run tests, on the change as it stands, without submitting it.")
@click.option("--test", "tests", multiple=True, help="A test id, file or folder to run. Implies --draft.")
@reports
def verify(change: int, draft: bool, tests: tuple[str, ...], as_json: bool) -> None:
    """Repeat the verification of CHANGE, using no earlier run. Exit 0 if passed, 1 if failed, 4 if incomplete."""
    connection = connect()
    if draft or tests:
        started = connection.post(f"/changes/{change}/test-runs", tests=list(tests))
        outcome = _follow(connection, f"/changes/{change}/test-runs/{started['id']}", is_quiet=as_json)
    else:
        connection.post(f"/changes/{change}/verification")
        outcome = _follow(connection, f"/changes/{change}/verification", is_quiet=as_json)
    if as_json:
        say_json(outcome)
    else:
        say(verification_text(outcome))
    sys.exit(EXIT_CODES[outcome["status"]])


def layer_line(layer: dict[str, Any], tests_ran: int) -> str:
    status = layer_status(layer)
    if status == "passed" and layer["name"] == "tests" and not tests_ran:
        status = "none ran"
    elif status == "done" and not tests_ran:
        status = "no test ran"
    return f"{layer['title']}: {status}. {layer['summary']}".strip()


def _follow(connection: Connection, path: str, *, is_quiet: bool) -> dict[str, Any]:
    shown = set()
    while True:
        outcome: dict[str, Any] = connection.get(path, wait=1)
        for layer in () if is_quiet else outcome.get("layers", ()):
            if layer["status"] not in PENDING and layer["name"] not in shown:
                shown.add(layer["name"])
                say(layer_line(layer, outcome["tests"]["ran"]))
        if (
            (red := outcome.get("first_failure"))
            and outcome["status"] in PENDING
            and not is_quiet
            and red["test"] not in shown
        ):
            shown.add(red["test"])
            say(f"First failure, which may still prove flaky: {red['test']}\n{red['message']}")
        if outcome["status"] not in PENDING:
            return outcome
