"""The loop. Where it stands is always read from the server, so taking over a killed run is no special case."""

import contextlib
import time
from typing import Any, NamedTuple

from patchdiff.client.loop import prompts
from patchdiff.client.loop.answering import answer
from patchdiff.client.loop.commands import Work, awaits_approval, begin
from patchdiff.client.loop.endpoints import Endpoint
from patchdiff.client.loop.exchange import Conversation, Model
from patchdiff.client.loop.framing import earliest_invalid, why_not_small
from patchdiff.client.loop.inspecting import open_conversation
from patchdiff.client.loop.journal import Journal, stopped
from patchdiff.client.loop.limits import STEPS, Limits
from patchdiff.client.tools.replies import PENDING
from patchdiff.client.tools.session import CLOSED
from patchdiff.errors import Refusal
from patchdiff.wording import counted

PLAN_BLOCKERS = ("plan_required", "proof_contracts_required", "plan_changes_requested")
POLL_SECONDS = 5


class Outcome(NamedTuple):
    # `ready`, or `waiting` for a person's answer. Any other end is a refusal.
    status: str
    message: str


class Return(NamedTuple):
    """Where the next go begins, and why."""

    step: str
    why: str = ""


def run_round(journal: Journal, endpoint: Endpoint, limits: Limits) -> Outcome:
    """Work on the change until it is a person's turn."""
    try:
        outcome = _drive(journal, Model(journal, endpoint, limits))
    except Refusal as refusal:
        with contextlib.suppress(Refusal):
            _report(journal, "stopped", f"{refusal.message} [{refusal.code}]")
        raise
    # Policy may have published the change by now, and a closed one takes no step.
    with contextlib.suppress(Refusal):
        _report(journal, "done" if outcome.status == "ready" else "waiting", outcome.message)
    return outcome


def _drive(journal: Journal, model: Model) -> Outcome:
    conversation: Conversation | None = None
    work, back = None, Return("inspect")
    while True:
        standing = journal.get("/resume")
        if standing["state"] == "verifying" or _owes_verdict(journal, standing):
            back = _verify(journal, work.intents if work else []) or Return("inspect")
            continue
        news = journal.get("/feedback", after=journal.cursor)
        reviews = [review for review in news["reviews"] if review["verdict"] != "approve"]
        unanswered = [one["id"] for one in standing["threads"] if one["comments"][-1]["author"] != journal.name]
        is_spoken_to = bool(unanswered) or any(review["message"] for review in reviews)
        if outcome := _at_rest(standing, is_spoken_to):
            return outcome
        step, why = _first_step(journal, standing, back)
        if conversation is None or back.step == "inspect" or is_spoken_to:
            journal.start("inspect", back.why)
            questions = journal.get("/ambiguities", open="false", limit=1000)["results"]
            conversation = open_conversation(model, standing, prompts.people_said(standing, reviews, questions), step)
            seen = _versions(journal) | {file["path"]: file["version"] for file in standing["files"]}
            if step == "act":
                journal.end("plan", "skipped" if standing["plan"]["derived"] else "done", why)
        else:
            conversation = conversation.with_note(f"{prompts.failure(standing)} {prompts.NEXT[step]}")
            seen = work.seen if work else {}
        has_news = is_spoken_to or bool(reviews or news["answers"] or standing["messages"])
        work = Work(journal, standing, step, seen, unanswered, has_news, news["cursor"])
        begin(work, step, back.why)
        back = _converse(model, work, conversation)


def _versions(journal: Journal) -> dict[str, int]:
    """Also of files that were edited and put back, which the change no longer lists."""
    log = journal.get("/transactions", status="accepted", limit=1000)["results"]
    files = [file for entry in sorted(log, key=lambda entry: entry["pdcp_log_id"]) for file in entry["files"]]
    return {file["path"]: file["version"] for file in files}


def _at_rest(standing: dict[str, Any], is_spoken_to: bool) -> Outcome | None:
    """None while there is work for the model."""
    state, blockers = standing["state"], standing["blockers"]
    if state in ("approved", "published"):
        return Outcome("ready", f"The change is {state}.")
    if state in ("rejected", "abandoned"):
        raise stopped(f"The change is {state}.", "Start a new one.")
    if stop := standing["stop"]:
        message = f"Stopped after {stop['failures']} failures on one blocker: {stop['message']} [{stop['code']}]"
        raise stopped(message, f"A reviewer can resume the change. It needs: {stop['evidence_needed']}")
    if questions := [one["text"] for one in standing["open_questions"] if one["kind"] != "reference"]:
        return Outcome("waiting", f"It waits for an answer: {questions[0][:800]}")
    if is_spoken_to or any(blocker["code"] in PLAN_BLOCKERS for blocker in blockers):
        return None
    if state == "in_review":
        needs = "; ".join(blocker["message"] for blocker in blockers)
        verdict = f"Its verification is {standing['verification']['status']}".replace("is passed", "passed")
        return Outcome("ready", f"Revision {standing['revision']['number']} is ready for review. {verdict}. {needs}.")
    return Outcome("waiting", "It waits for its plan to be approved.") if awaits_approval(standing["plan"]) else None


def _first_step(journal: Journal, standing: dict[str, Any], back: Return) -> tuple[str, str]:
    """`plan` or `act`, and for `act` what there is to say of the plan."""
    large, plan = why_not_small(standing["requirement"] or standing["title"]), standing["plan"]
    if not any(record["step"] == "frame" for record in journal.records):
        journal.end(
            "frame", "done", f"The full way: {large}." if large else "The short way: it reads as small and local."
        )
    is_demanded = any(blocker["code"] in PLAN_BLOCKERS for blocker in standing["blockers"])
    if not plan["derived"]:
        return "plan" if back.step == "plan" or is_demanded else "act", f"Plan {plan['version']} stands."
    if back.step == "plan" or is_demanded or plan["risk"]["demands"] or (large and not standing["files"]):
        return "plan", ""
    why = "The edits began without one" if large else "The task is small and local"
    return "act", f"{why}, so the server derives the plan from the diff."


def _converse(model: Model, work: Work, conversation: Conversation) -> Return:
    # It goes on after a failed verification, so the ledger has its earlier edits.
    is_continued = bool(conversation.turns)
    while not work.is_over:
        if model.room(conversation) < 0:
            # Starting again helps only if the ledger has kept something.
            if work.intents or is_continued:
                work.journal.end(work.step, "done", "The conversation has outgrown the budget.")
                return Return("inspect", "Starting again from the ledger, to stay within the budget.")
            _make_room(model, work, conversation)
        reply = model.ask(work.step, conversation)
        work.models = {"model_requested": model.endpoint.model, "model_served": reply.served(model.endpoint.model)}
        # About a quarter of the budget, at three characters to a token.
        conversation.turns.append(answer(work, reply, model.limits.budget_tokens * 3 // 4))
    return Return("inspect")


def _make_room(model: Model, work: Work, conversation: Conversation) -> None:
    """For a model that has only looked so far. If this is not enough, the gate refuses the request."""
    count = 0
    while model.room(conversation) < 0 and conversation.leave_out_oldest():
        count += 1
    if count:
        work.journal.end("inspect", "done", f"To stay within the budget, the oldest answers are left out: {count}.")


def _owes_verdict(journal: Journal, standing: dict[str, Any]) -> bool:
    last = [(record["step"], record["status"]) for record in journal.records[-1:]]
    is_open = standing["state"] not in CLOSED
    return is_open and last in ([("declare", "done")], [("verify", "started")])


def _verify(journal: Journal, intents: list[str]) -> Return | None:
    """Where to return to, if it failed."""
    journal.start("verify")
    while (verdict := journal.get("/verification", wait=POLL_SECONDS))["status"] in PENDING:
        pass
    if verdict["status"] != "failed":
        # The change stays `verifying` while it waits for its turn to be published.
        while (state := journal.get()["state"]) == "verifying" and journal.get("/verification") == verdict:
            time.sleep(1)
        if state not in CLOSED:
            gaps = f", {counted(len(verdict['not_verified']), 'thing')} not verified" if verdict["not_verified"] else ""
            summary = f"{verdict['status'].capitalize()}: {counted(verdict['tests']['ran'], 'test')} ran{gaps}."
            journal.end("verify", "failed" if verdict["status"] == "cancelled" else "done", summary)
        return None
    blocks = [one for one in verdict["findings"] if one["severity"] == "block" and not one["waived"]]
    named = ", ".join(dict.fromkeys(f"`{one['code']}` at {prompts.place_of(one)}" for one in blocks))[:600]
    journal.end("verify", "failed", named)
    tried = "; ".join(dict.fromkeys(intents)) or "The edits"
    what = f"{tried[:1500]} (as in revision {verdict['revision']['number']})"
    journal.post(
        "/dead-ends", what=what, where=named, why="\n".join(one["message"][:500] for one in blocks[:5]) or named
    )
    if journal.get("/resume")["stop"]:
        return None
    # Lines move and values differ, so a blocker is known by its check and its test or file.
    blockers = {("verify", one["code"], str(one["details"].get("test") or one["path"])): one for one in blocks}
    counts = [journal.fail(key, f"{one['message'][:300]} [{one['code']}]") for key, one in blockers.items()]
    step = earliest_invalid(blocks, is_repeated=max(counts, default=0) > 1)
    return Return(step, f"Back to {step}, after {named}.")


def _report(journal: Journal, status: str, message: str) -> None:
    """A run that found nothing to do records nothing."""
    if not journal.this_round and journal.records:
        return
    for step in list(journal.under_way):
        journal.end(step, "stopped" if status == "stopped" else "waiting", "The round ended here.")
    for step in [step for step in STEPS[:-1] if all(record["step"] != step for record in journal.records)]:
        journal.end(step, "skipped", "The round ended before this step.")
    journal.end("report", status, message)
