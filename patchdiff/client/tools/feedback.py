"""The agent's tools from submission on: the verdict, people's feedback, questions, and taking a change over."""

import time
from typing import Any

from patchdiff.client.tools import replies
from patchdiff.client.tools.arguments import invalid
from patchdiff.client.tools.editing import OFFSET, WAIT, plan_standing, versions
from patchdiff.client.tools.looking import CHANGE
from patchdiff.client.tools.session import CLOSED, Session
from patchdiff.client.tools.tool import Json, choice, flag, integer, many, text, tool

NEXT = {
    "draft": "There are edits that you have not submitted.",
    "verifying": "Call `wait` for the verdict.",
    "needs_work": "Mend each `block` finding and what reviewers ask, `answer` their threads, and `submit` again.",
    "in_review": "A person must review it at `url`. Call `wait` to hear from them.",
    "approved": "Nothing: a reviewer can publish it.",
    "published": "Nothing: it is published. Your next read opens a new change.",
    "rejected": "Stop: the change is rejected.",
    "abandoned": "Stop: the change is abandoned.",
}
MORE = "`wait` with wait_seconds=0, offset={}"


def settled(session: Session, change: int, deadline: float) -> tuple[Json, Json]:
    """The verification and the change, once it has left `verifying` or the time is up."""
    while True:
        verification = session.get(change, "/verification", wait=f"{max(deadline - time.monotonic(), 0):.2f}")
        shown = session.get(change)
        # A change that publishes itself stays `verifying` for a moment after its verdict. And a verdict that came
        # between the two calls must be fetched.
        is_settled = shown["state"] != "verifying" and verification["status"] not in replies.PENDING
        if is_settled or shown["state"] == "draft" or time.monotonic() >= deadline:
            return verification, shown
        time.sleep(0.2)


def verdict_of(verification: Json, offset: int, rest: str) -> Json:
    return replies.outcome(verification, offset, rest) | {"revision": verification["revision"]["number"]}


def _standing(shown: Json) -> Json:
    blockers = replies.clipped([blocker["message"] for blocker in shown["blockers"]], 400)
    is_stopped = any(blocker["code"] == "change_stopped" for blocker in shown["blockers"])
    advice = "Stop: a person must resume it. `resume` says what they need." if is_stopped else NEXT[shown["state"]]
    return replies.filled(replies.pick(shown, "state url") | {"blockers": blockers, "next_action": advice})


def _verdict(session: Session, change: int, wait_seconds: int | None, offset: int = 0) -> Json:
    verification, shown = settled(session, change, time.monotonic() + replies.seconds(wait_seconds))
    return verdict_of(verification, offset, MORE) | {"change": change} | _standing(shown)


@tool(
    """Submit the change, and get the verdict of the server's checks and tests. `failed`: mend the `block` findings and
    submit again. `passed` or `incomplete`: a person reviews it, and accepts any `confirm`. `running`: call `wait`.""",
    title=text("A better title."),
    requirement=text("The task, for the reviewer."),
    wait_seconds=WAIT,
    change=CHANGE,
)
def submit(session: Session, wait_seconds: int | None = None, change: int | None = None, **words: str) -> Json:
    change = session.change(change)
    # A retry after a lost reply gets the verdict, not a refusal.
    is_new = session.get(change)["state"] not in ("verifying", "in_review", "approved", "published")
    if words := replies.filled(words) if is_new else {}:
        session.connection.send("PATCH", f"/changes/{change}", words)
    if is_new:
        session.post(change, "/submit")
    return _verdict(session, change, wait_seconds) | ({} if is_new else {"deduplicated": True})


@tool(
    "Wait for the verdict or, once there is one, for reviews, comments and answers. `waiting` means nothing new yet.",
    read_only=True,
    after=integer("The last reply's `cursor`.", minimum=0),
    wait_seconds=WAIT,
    offset=OFFSET,
    change=CHANGE,
)
def wait(
    session: Session,
    after: int | None = None,
    wait_seconds: int | None = None,
    offset: int = 0,
    change: int | None = None,
) -> Json:
    change = session.change(change)
    before = session.get(change)
    if before["state"] == "verifying":
        return _verdict(session, change, wait_seconds, offset)
    # The agent's turn already: waiting would have both sides wait for each other.
    has_asked = any(blocker["code"] in ("questions_open", "change_stopped") for blocker in before["blockers"])
    is_due = before["state"] == "needs_work" and after is None and not has_asked
    heard = session.get(change, "/feedback", after=after, wait=0 if is_due else replies.seconds(wait_seconds))
    reply = {"status": "news" if heard["news"] or is_due else "waiting", "change": change, "cursor": heard["cursor"]}
    reply["reviews"] = replies.clipped([replies.filled(review) for review in heard["reviews"]], 8000)
    if is_due and not heard["reviews"]:
        reply["reviews"] = replies.clipped(session.get(change, "/resume")["messages"], 8000)
    reply |= replies.page("hypotheses", heard["hypotheses"], replies.hypothesis, offset, MORE)
    reply |= replies.page("answers", heard["answers"], replies.question, offset, MORE)
    reply |= replies.page("threads", heard["threads"], replies.thread, offset, MORE)
    if before["revision"] and heard["state"] not in ("draft", *CLOSED):
        verdict = verdict_of(session.get(change, "/verification"), offset, MORE)
        is_wanted = verdict["status"] == "failed" or wait_seconds == 0 or after is None
        reply["verification"] = verdict if is_wanted else replies.pick(verdict, "status revision")
    return replies.filled(reply) | _standing(heard | {"url": before["url"]})


@tool(
    """Reply in a reviewer's thread, or apply the suggestion in one of its comments. Without `thread`, leave a remark
    on the change. Only a reviewer resolves their thread. After edits, `submit` again.""",
    thread=integer(),
    body=text("Markdown."),
    apply=integer("The comment's id."),
    change=CHANGE,
)
def answer(
    session: Session, thread: int | None = None, body: str = "", apply: int | None = None, change: int | None = None
) -> Json:
    if not body and apply is None:
        raise invalid("There is nothing to say or to apply.", "Send a `body`, or a comment's id as `apply`.")
    change = session.change(change)
    reply: Json = {"status": "accepted", "change": change}
    if apply is not None:
        applied = session.post(change, f"/comments/{apply}/apply")
        thread = thread or applied["id"]
        reply |= versions(session.get(change)["files"]) | {"next_action": NEXT["draft"]}
    if body and thread is not None:
        session.post(change, f"/threads/{thread}/comments", body=body)
    elif body:
        thread = session.post(change, "/threads", body=body, resolved=True)["id"]
    return reply | {"thread": thread}


@tool(
    """Ask a person rather than guess, or with kind `refusal` say why you will not go on. The change cannot be approved
    until they answer; `wait` brings the answer.""",
    "text",
    text=text(),
    kind=choice("unclear_requirement", "smaller_approach", "no_coverage", "refusal", "other"),
    options=many(text(), "Answers to pick from."),
    path=text(),
    line=integer(),
    change=CHANGE,
)
def ask(session: Session, change: int | None = None, **question: Any) -> Json:
    reply = replies.filled(session.work_in(change, join=False))
    asked = session.post(reply["change"], "/ambiguities", **question)
    return {"status": "accepted"} | reply | {"question": asked["id"], "next_action": "Call `wait` for the answer."}


@tool(
    """Take a change over, or find your place again: its goal, plan, files, findings, threads, dead ends and the next
    action. With no change, list the open ones.""",
    change=CHANGE,
    list=flag("List them in any case."),
    offset=OFFSET,
)
def resume(session: Session, change: int | None = None, list: bool = False, offset: int = 0) -> Json:
    current = None if list else session.current(change)
    if current is None:
        return _open_changes(session, offset)
    change, rest = int(current["id"]), "call again with offset={}"
    session.join(change)
    told = session.get(change, "/resume")
    if told["requirement"].startswith(told["title"]):
        told["goal"] = told["requirement"]
    reply = {"change": change} | replies.clipped(replies.pick(told, "state url goal next_action"), 10_000)
    reply |= versions(told["files"]) | plan_standing(told["plan"])
    if not told["plan"]["derived"]:
        reply |= replies.page("capabilities", told["capabilities"], _progress, offset, rest)
    if verification := told["verification"]:
        findings = replies.page("findings", verification["findings"], replies.finding, offset, rest)
        reply["verification"] = replies.filled(replies.pick(verification, "revision status") | findings)
    reply |= replies.page("threads", told["threads"], replies.thread, offset, rest)
    reply |= replies.page("open_questions", told["open_questions"], replies.question, offset, rest)
    reply |= replies.page("dead_ends", told["dead_ends"], _dead_end, offset, rest)
    reply |= replies.clipped(replies.pick(told, "messages stop overlaps lessons"), 4000)
    return replies.filled(reply)


def _progress(capability: Json) -> Any:
    remaining = [":".join(filter(None, (one["path"], one.get("symbol")))) for one in capability["remaining"]]
    return replies.clipped(replies.pick(capability | {"remaining": remaining}, "id claim status proof remaining"))


def _dead_end(dead_end: Json) -> Any:
    return replies.clipped(replies.pick(dead_end, "what where why"))


def _open_changes(session: Session, offset: int) -> Json:
    found = session.connection.get("/changes", repo=session.repository(), open=True, limit=30, offset=offset)
    rows = [f"{one['id']} {one['state']}, by {one['author']}: {one['title']}" for one in found["results"]]
    more = {"more": f"Call again with list=true, offset={offset + len(rows)}."} if found["next"] else {}
    advice = "Call again with one as `change`, or start new work with `context` or `read`."
    return {"open_changes": rows, "next_action": advice} | more


@tool("Close the change for good, unpublished.", "change", change=CHANGE)
def abandon(session: Session, change: int) -> Json:
    return {"status": "accepted", "change": change, "state": session.post(change, "/abandon")["state"]}
