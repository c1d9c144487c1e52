"""The exit codes of `run`, `preflight` and `check-stream`. A pipeline must be able to trust 1 to 4."""

import sys
from typing import Any

import click

from patchdiff.client.output import EXIT_REFUSED, say, say_json
from patchdiff.errors import Refusal

STOPPED, WAITING, USAGE, INTERRUPTED = 7, 8, 64, 130
BY_CODE = {
    "budget_exceeded": 1,
    "reply_malformed": 2,
    "reply_incomplete": 3,
    "model_mismatch": 4,
    "endpoint_failed": 6,
    "loop_stopped": STOPPED,
}


def exit_code_of(refusal: Refusal) -> int:
    return BY_CODE.get(refusal.code, EXIT_REFUSED)


class Gate(click.Command):
    """Click would exit with 2 for wrong usage and with 1 for Ctrl-C, which here mean other things."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.ClickException as error:
            error.show()
            sys.exit(USAGE)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.ClickException as error:
            error.show()
            sys.exit(USAGE)
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)
        except Refusal as refusal:
            if ctx.params.get("as_json"):
                say_json({"error": refusal.as_json()})
            say(refusal.as_text(), err=True)
            sys.exit(exit_code_of(refusal))


json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
