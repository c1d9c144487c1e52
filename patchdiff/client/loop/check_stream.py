"""`patchdiff check-stream`."""

import sys

import click

from patchdiff.client.loop.exits import Gate, json_option
from patchdiff.client.loop.replies import Reply, check_model, read_reply, warnings_about
from patchdiff.client.output import say, say_json


@click.command("check-stream", cls=Gate)
@click.option("--model", help="The model that was asked for.")
@click.option("--allow-other-model", is_flag=True, help="Only warn if another one answered.")
@click.option(
    "--sent-tokens", type=click.IntRange(1), help="Preflight's estimate. Warn if the server counts far fewer."
)
@json_option
def check_stream(model: str | None, allow_other_model: bool, sent_tokens: int | None, as_json: bool) -> None:
    """Read a model's reply from standard input, as server-sent events or whole JSON, and print its text.

    Nothing is printed unless the reply is sound. Exit 2 if it is malformed, 3 if it is incomplete, 4 if another
    model answered, and 64 for wrong usage.
    """
    if sys.stdin.isatty():
        raise click.UsageError("Pipe a reply into it: curl -sN ... | patchdiff check-stream")
    reply = Reply()
    # All of it, so that the program before us is not cut off after the terminator.
    read_reply([sys.stdin.buffer.read()], reply)
    if model and not allow_other_model:
        check_model(model, reply)
    warnings = warnings_about(reply, model, sent_tokens)
    if reply.calls and not as_json:
        warnings.append("The reply also has tool calls, which --json prints.")
    for warning in warnings:
        say(f"warning: {warning}", err=True)
    if not as_json:
        sys.stdout.buffer.write(reply.text.encode())
        return
    say_json(
        {
            "text": reply.text,
            "tool_calls": [call._asdict() for call in reply.calls],
            "stop_reason": reply.stop_reason or None,
            "model_requested": model,
            "model_served": reply.served(model or "") or None,
            "prompt_tokens": reply.prompt_tokens,
            "completion_tokens": reply.completion_tokens,
            "warnings": warnings,
        }
    )
