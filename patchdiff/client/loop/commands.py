"""Carrying out the model's commands. Each returns what to acknowledge it with, or raises a refusal."""

import contextlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from patchdiff.client.loop import prompts
from patchdiff.client.loop.framing import why_outgrown
from patchdiff.client.loop.journal import Journal
from patchdiff.client.loop.replies import Call
from patchdiff.client.loop.tools import CONTRACT, DECLARATIONS, LOOKING, OPERATIONS, REASONS_TO_ASK
from patchdiff.client.tools.session import Session
from patchdiff.client.tools.table import call as call_tool
from patchdiff.client.tools.tool import PREFIX
from patchdiff.errors import Refusal, refusal_from_json

Arguments = dict[str, Any]
SCHEMAS = {declaration.name: declaration.schema for declaration in DECLARATIONS}
TYPES: dict[str, type] = {"string": str, "integer": int, "array": list}
GUARDS = ("expected_target_version", "expected_current_hash", "expected_scope_hash")
PLAN_DEMANDS = {"approved_plan", "proof_contracts"}


@dataclass
class Work:
    """One go at a change, up to a submit or a question."""

    journal: Journal
    # What `/resume` said at its start.
    standing: dict[str, Any]
    # `plan` while no edit is taken without one, and then `act`.
    step: str
    # The version in which the model last saw each file. Its edits are guarded by that, whatever it says.
    seen: dict[str, int]
    unanswered: list[int]
    has_news: bool
    cursor: int
    models: dict[str, str] = field(default_factory=dict)
    intents: list[str] = field(default_factory=list)
    last_refused: int | None = None
    is_over: bool = False


def carry_out(work: Work, call: Call) -> dict[str, Any]:
    name, arguments = call.name.removeprefix(PREFIX), call.arguments
    if name in LOOKING:
        return _look(work, name, arguments)
    if name in OPERATIONS:
        name, arguments = "edit", {"operations": [{**arguments, "op": name}]}
    if name not in COMMANDS:
        raise Refusal("command_unknown", f"There is no command {name[:80]!r}.", f"Use one of: {', '.join(SCHEMAS)}.")
    return COMMANDS[name](work, _checked(name, {"intent": "Edit", **arguments} if name == "edit" else arguments))


def _checked(name: str, arguments: Arguments) -> Arguments:
    """The server judges what is inside. Fields that the command does not have are dropped."""
    checked = {}
    for key, shape in SCHEMAS[name]["properties"].items():
        value, kind = arguments.get(key), TYPES[shape["type"]]
        if isinstance(value, str) and kind is not str:
            with contextlib.suppress(ValueError, RecursionError):
                value = json.loads(value)
        value = [value] if kind is list and isinstance(value, dict) else value
        if type(value) is kind:
            checked[key] = value
        elif value is not None or key in SCHEMAS[name]["required"]:
            message = f"`{name}` needs `{key}`, of the type {shape['type']}."
            raise Refusal("command_malformed", message, "Send it again with that argument.")
    return checked


def _look(work: Work, name: str, arguments: Arguments) -> dict[str, Any]:
    journal = work.journal
    journal.check_wanted()
    session = Session(journal.connection, repository_name=work.standing["repository"], named_change=journal.change_id)
    own = {key: value for key, value in arguments.items() if key in SCHEMAS[name]["properties"]}
    answer = call_tool(session, "agent", PREFIX + name, own | {"change": journal.change_id})
    if answer["status"] == "rejected":
        raise refusal_from_json(422, answer["error"])
    if name == "read" and "version" in answer:
        work.seen[answer["path"]] = answer["version"]
    return {"result": answer}


def _plan(work: Work, plan: Arguments) -> dict[str, Any]:
    capabilities = [one for one in plan["capabilities"] if isinstance(one, dict)]
    gaps = [f"{one.get('id')} lacks `{part}`" for one in capabilities for part in CONTRACT if not one.get(part)]
    if gaps or not capabilities:
        why = ", ".join(gaps[:8]) or "it has no capability"
        advice = f"Give each capability its {', '.join(CONTRACT)}. A cleanup may be `None`."
        raise Refusal("proof_contract_missing", f"The plan's proof contracts are not whole: {why}.", advice)
    work.journal.send("PUT", "/plan", plan)
    stored = work.journal.get("/plan")
    claims = "; ".join(f"{one['id']}: {one['claim']}" for one in stored["capabilities"])
    work.journal.end("plan", "done", f"Plan {stored['version']}, of {stored['risk']['level']} risk. {claims}")
    work.is_over = awaits_approval(stored)
    if not work.is_over:
        begin(work, "act")
    return {"version": stored["version"], "risk": stored["risk"]["level"]}


def awaits_approval(plan: dict[str, Any]) -> bool:
    is_unjudged = not plan["derived"] and plan["status"] not in ("approved", "changes_requested")
    return is_unjudged and "approved_plan" in plan["risk"]["demands"]


def begin(work: Work, step: str, why: str = "") -> None:
    work.step = step
    work.journal.start(step, why)


def _edit(work: Work, arguments: Arguments) -> dict[str, Any]:
    if work.step == "plan":
        raise Refusal("plan_first", "This task needs its plan before any edit.", prompts.NEXT["plan"])
    operations = [_guarded(work, operation) for operation in arguments["operations"]]
    return _commit(work, arguments["intent"], operations, capability=arguments.get("capability"))


def _guarded(work: Work, operation: Any) -> Any:
    if not isinstance(operation, dict) or operation.get("op") in ("patch", "create_file"):
        return operation
    version = work.seen.get(str(operation.get("path")), 0)
    return {key: value for key, value in operation.items() if key not in GUARDS} | {GUARDS[0]: version}


def _commit(work: Work, intent: str, operations: list[Any], **options: Any) -> dict[str, Any]:
    intent = " ".join(intent.split())[:300] or "Edit"
    sent = {"intent": intent, "operations": operations, "parent_pdcp_log_id": work.last_refused}
    try:
        answer = work.journal.post("/transactions", **sent, **work.models, **options)
    except Refusal as refusal:
        work.last_refused = refusal.details.get("pdcp_log_id", work.last_refused)
        raise
    work.last_refused = None
    work.intents.append(intent)
    work.seen |= {file["path"]: file["version"] for file in answer["files"]}
    return {"files": [file["path"] for file in answer["files"]], "warnings": answer["warnings"]}


def apply_patch(work: Work, patch: str, summary: str) -> dict[str, Any]:
    """A patch in a reply's text. Such a model may never send a plan, so only policy holds it to one."""
    if work.step == "plan":
        why = "The model sent a patch and no plan, so the server derives one from the diff."
        work.journal.end("plan", "skipped", why)
        begin(work, "act")
    intent, operations = summary or work.standing["title"], [{"op": "patch", "text": patch}]
    return _commit(work, intent, operations, reset=_starts_again(work, operations) or None)


def _starts_again(work: Work, operations: list[Any]) -> bool:
    """Whether the patch fits only the base, and names every file changed so far: models often send it all anew."""
    changed = {file["path"] for file in work.journal.get()["files"]}

    def fits(reset: bool) -> bool:
        try:
            work.journal.post("/transactions", intent="Try", operations=operations, preview=True, reset=reset)
        except Refusal:
            return False
        return True

    names_all = bool(changed) and all(path in operations[0]["text"] for path in changed)
    return names_all and not fits(reset=False) and fits(reset=True)


def _close_layer(work: Work, arguments: Arguments) -> dict[str, Any]:
    work.journal.post("/checkpoints", layer=arguments["name"])
    checked = work.journal.get("/checks")
    work.journal.end("act", "done", f"Layer “{arguments['name']}”: checks {checked['status']}.")
    work.journal.start(work.step)
    findings = [finding for finding in checked["findings"] if finding["severity"] != "note"]
    return {"checks": checked["status"], "findings": prompts.finding_lines(findings)}


def _finish(work: Work, arguments: Arguments) -> dict[str, Any]:
    return declare(work, arguments["summary"], [str(path).removeprefix("./") for path in arguments["files"]])


def declare(work: Work, summary: str, declared: list[str] | None = None) -> dict[str, Any]:
    """Without `declared`, the change set is what the model's acknowledged edits made."""
    journal, change = work.journal, work.journal.get()
    if not change["files"]:
        raise Refusal("change_empty", "Nothing is changed yet.", "Make the change first, or ask.")
    if change["state"] == "needs_work" and not work.has_news:
        raise Refusal("nothing_changed", "This very change set has failed.", "Mend what the verification found.")
    is_due = change["state"] in ("draft", "needs_work")
    if is_due and declared is not None:
        _check_declared(declared, change["files"])
    if is_due or work.step == "plan":
        _check_planned(work, len(change["files"]), is_strict=declared is not None)
    if is_due:
        # A file that someone else has edited since is left out, so that the server refuses the manifest.
        manifest = {
            one["path"]: one["sha256"] for one in change["files"] if work.seen.get(one["path"]) == one["version"]
        }
        moved = {file["old_path"]: None for file in change["files"] if file["status"] == "renamed"}
        change = journal.post("/submit", manifest=moved | manifest)
    revision, paths = change["revision"]["number"], ", ".join(file["path"] for file in change["files"])
    for thread in work.unanswered:
        done = f"Revision {revision} is my answer." if is_due else "I changed nothing."
        journal.post(f"/threads/{thread}/comments", body=f"{done} {summary}".strip()[:10_000])
    if "plan" in journal.under_way:
        journal.end("plan", "skipped", "The model sent no new plan.")
    journal.end("act", "done", summary or "The model gave no summary.")
    if is_due:
        journal.end("declare", "done", f"Revision {revision}: {paths}", cursor=work.cursor)
    else:
        journal.end("declare", "skipped", f"No edit was needed, so revision {revision} stands.", cursor=work.cursor)
        journal.end("verify", "skipped", f"Revision {revision} is verified already.")
    work.is_over = True
    return {"revision": revision}


def _check_declared(declared: list[str], files: list[dict[str, Any]]) -> None:
    paths = {file["path"] for file in files}
    left_out, unchanged = paths - {*declared}, {*declared} - paths - {file["old_path"] for file in files}
    if left_out or unchanged:
        faults = [f"{path} is changed but not declared" for path in sorted(left_out)]
        faults += [f"{path} is declared but not changed" for path in sorted(unchanged)]
        advice = "Make the edits that are missing, undo those that you did not mean, or correct `files`."
        raise Refusal("declaration_mismatch", f"That is not the change set: {'; '.join(faults[:20])}.", advice)


def _check_planned(work: Work, files: int, is_strict: bool) -> None:
    """The short way was a guess. By now the edits show whether the task was small."""
    plan = work.journal.get("/plan")
    if plan["status"] == "changes_requested":
        why = "a reviewer sent its plan back"
    elif plan["derived"] and PLAN_DEMANDS.intersection(plan["risk"]["demands"]):
        why = f"policy asks for one at {plan['risk']['level']} risk"
    else:
        why = why_outgrown(files, plan["risk"]) if plan["derived"] and is_strict else ""
    if why:
        begin(work, "plan", f"Back to the plan: {why}.")
        raise Refusal("plan_needed", f"The change needs a plan: {why}.", "Send the plan, and then finish.")


def _ask(work: Work, question: Arguments) -> dict[str, Any]:
    if question["kind"] not in REASONS_TO_ASK:
        advice = f"Decide it yourself, unless it is one of: {', '.join(REASONS_TO_ASK)}."
        raise Refusal("question_refused", "That is no reason to ask a person.", advice)
    if question["kind"] == "no_coverage":
        if not question.get("path"):
            raise Refusal("question_refused", "It does not say which code has no tests.", "Name its file in `path`.")
        route = f"/repos/{work.standing['repository']}/index/tests"
        tests = work.journal.connection.get(route, path=question["path"], change=work.journal.change_id, limit=3)
        if tests["total"]:
            message = f"{question['path']} has {tests['total']} tests."
            raise Refusal("question_refused", message, "Go on, and add a test for what they miss.")
    work.journal.post("/ambiguities", **question)
    work.is_over = True
    return {}


def _reply(work: Work, arguments: Arguments) -> dict[str, Any]:
    work.journal.post(f"/threads/{abs(arguments['thread'])}/comments", body=arguments["text"])
    work.unanswered = [thread for thread in work.unanswered if thread != arguments["thread"]]
    return {}


def _dead_end(work: Work, arguments: Arguments) -> dict[str, Any]:
    return {"id": work.journal.post("/dead-ends", **arguments)["id"]}


COMMANDS: dict[str, Callable[[Work, Arguments], dict[str, Any]]] = {
    "plan": _plan,
    "edit": _edit,
    "close_layer": _close_layer,
    "finish": _finish,
    "ask": _ask,
    "reply": _reply,
    "dead_end": _dead_end,
}
