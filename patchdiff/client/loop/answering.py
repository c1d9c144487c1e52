"""Going through a sound reply's commands in order, and telling the model what became of each."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from patchdiff.client.loop.commands import Work, apply_patch, carry_out, declare
from patchdiff.client.loop.payloads import Turn
from patchdiff.client.loop.prose import Prose, read_prose
from patchdiff.client.loop.replies import Call, Reply
from patchdiff.client.loop.tools import LOOKING
from patchdiff.client.tools.tool import PREFIX
from patchdiff.errors import Refusal

# No model can mend these.
FATAL = ("server_unreachable", "change_closed", "change_not_found", "change_stopped", "edit_only", "loop_stopped")
NOT_RUN = json.dumps({"status": "not_run", "why": "An earlier command of this reply was refused, or ended the work."})


class Command(NamedTuple):
    name: str
    run: Callable[[], dict[str, Any]]
    # What it is about, to tell one blocker from another.
    subject: str = ""


def answer(work: Work, reply: Reply, most_characters: int) -> Turn:
    if reply.calls:
        results = _run_all(work, [_command(work, call) for call in reply.calls], most_characters)
        return Turn(reply.text, reply.calls, results)
    commands = _commands_in(work, read_prose(reply.text))
    results = _run_all(work, commands, most_characters)
    note = "\n".join(f"{command.name}: {result}" for command, result in zip(commands, results, strict=True))
    return Turn(reply.text.strip() or "(nothing)", (), (), note)


def _command(work: Work, call: Call) -> Command:
    name = call.name.removeprefix(PREFIX)[:80]
    return Command(name, partial(carry_out, work, call), json.dumps(call.arguments) if name in LOOKING else "")


def _commands_in(work: Work, prose: Prose) -> list[Command]:
    commands = [_command(work, call) for call in prose.calls]
    finish = Command("finish", partial(declare, work, prose.summary))
    if prose.patch:
        last = [command for command in commands if command.name == "finish"] or [finish]
        first = [command for command in commands if command.name != "finish"]
        return [*first, Command("patch", partial(apply_patch, work, prose.patch, prose.summary)), last[0]]
    if commands:
        return commands
    # Words alone answer a reviewer's remark. After edits they end the work, once the model has been reminded.
    is_remark = work.standing["state"] == "in_review" and work.has_news and prose.summary and not work.intents
    has_edits = work.intents or (work.standing["state"] == "draft" and work.standing["files"])
    was_reminded = work.journal.failures["reply", "no_command", ""] > 0
    return [finish] if is_remark or (has_edits and was_reminded) else [Command("reply", _no_command)]


def _no_command() -> dict[str, Any]:
    # A server may drop the tools without a word, so the advice must work without them.
    advice = "Call a tool, or write the change as a unified diff in your reply. If it is complete, finish."
    raise Refusal("no_command", "The reply has neither a command nor a patch.", advice)


def _run_all(work: Work, commands: Sequence[Command], most_characters: int) -> list[str]:
    """Later commands count on earlier ones, so none is run after one that was to change something and did not."""
    journal, results, is_broken = work.journal, [], False
    for command in commands:
        if is_broken or work.is_over:
            results.append(NOT_RUN)
            continue
        try:
            result = {"status": "acknowledged"} | command.run()
        except Refusal as refusal:
            if refusal.code in FATAL or refusal.status == 401:
                raise
            result, is_broken = {"status": "refused", "error": refusal.as_json()}, command.name not in LOOKING
            journal.record(work.step, "refused", f"`{command.name}`: {refusal.message} [{refusal.code}]")
            subject = command.subject or str(refusal.details.get("path", ""))
            journal.fail((command.name, refusal.code, subject), f"{refusal.message} [{refusal.code}]")
            # Someone else has edited the change, so what the model knows of it is stale.
            work.is_over = refusal.code == "manifest_mismatch"
        else:
            if command.name not in LOOKING:
                for blocker in [one for one in journal.failures if one[0] in (command.name, "reply")]:
                    del journal.failures[blocker]
        results.append(_bounded(json.dumps(result, ensure_ascii=False), most_characters))
    return results


def _bounded(result: str, most: int) -> str:
    if len(result) <= most:
        return result
    return f"{result[:most]}\n[{len(result) - most:,} more characters are left out. Ask for a smaller part.]"
