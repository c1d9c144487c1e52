"""`patchdiff wait`."""

import math
import sys
import time
from typing import Any

import click

from patchdiff.client.connection import Connection, connect
from patchdiff.client.context import hypothesis_lines
from patchdiff.client.output import EXIT_CODES, indented, reports, say, say_json, verification_text
from patchdiff.wording import words

LONGEST_POLL = 60


@click.command()
@click.argument("change_id", metavar="CHANGE", type=int)
@click.option("--after", type=click.IntRange(0), help="The cursor of an earlier answer. Default: your own last step.")
@click.option("--timeout", type=click.FloatRange(0), default=math.inf, help="Give up after this many seconds.")
@reports
def wait(change_id: int, after: int | None, timeout: float, as_json: bool) -> None:
    """Wait for a failed verification, a review, a comment or an answer, and print it with its file, line and code.

    Exit 0 if the change is approved or published, 3 on a time-out, and otherwise 1: there is something to answer.
    """
    connection = connect()
    feedback = wait_for_feedback(connection, change_id, after, timeout)
    verification = connection.get(f"/changes/{change_id}/verification") if feedback["state"] == "needs_work" else None
    failed = verification if verification and verification["status"] == "failed" else None
    if as_json:
        say_json(feedback | {"verification": failed})
    else:
        say(feedback_text(change_id, feedback) + (f"\n\n{verification_text(failed)}" if failed else ""))
    outcome = "passed" if feedback["state"] in ("approved", "published") else "failed"
    sys.exit(EXIT_CODES[outcome if feedback["news"] else "running"])


def wait_for_feedback(connection: Connection, change_id: int, after: int | None, timeout: float) -> dict[str, Any]:
    deadline = time.monotonic() + timeout
    while True:
        seconds = min(max(deadline - time.monotonic(), 0), LONGEST_POLL)
        feedback: dict[str, Any] = connection.get(f"/changes/{change_id}/feedback", after=after, wait=f"{seconds:.2f}")
        if feedback["news"] or time.monotonic() >= deadline:
            return feedback
        after = feedback["cursor"]


def feedback_text(change_id: int, feedback: dict[str, Any]) -> str:
    state = words(feedback["state"]) + ("" if feedback["news"] else ", nothing new")
    lines = [f"Change {change_id}: {state} (cursor {feedback['cursor']})"]
    lines += [f"  {blocker['message']}" for blocker in feedback["blockers"]]
    for review in feedback["reviews"]:
        lines += ["", _verdict_line(review), *indented(review["message"])]
    for item in feedback["answers"]:
        lines += ["", *_answer_lines(item)]
    for found in feedback["hypotheses"]:
        lines += ["", *hypothesis_lines(found)]
    for thread in feedback["threads"]:
        lines += ["", *thread_lines(thread)]
    return "\n".join(lines)


def thread_lines(thread: dict[str, Any]) -> list[str]:
    lines = [_heading(thread), *indented(thread["quote"], "  > ")]
    for comment in thread["comments"]:
        lines += [f"  {comment['author']} (comment {comment['id']}):", *indented(comment["body"], "    ")]
    return lines


def _verdict_line(review: dict[str, Any]) -> str:
    about = [f"{what} {review[what]}" for what in ("plan", "revision") if review[what]]
    if review.get("outdated"):
        about.append("no longer counts" if review["verdict"] == "approve" else "changed since")
    return f"{review['reviewer']}: {words(review['verdict'])}" + (f" ({', '.join(about)})" if about else "")


def _answer_lines(item: dict[str, Any]) -> list[str]:
    answer = item["answer"]
    if item["kind"] != "reference":
        return [f"{answer['by']} answered:", *indented(item["text"], "  > "), *indented(answer["message"])]
    said = {"target": f"means {answer['target']}", "leave": "stays as it is"}.get(answer["choice"], "is not affected")
    problems = [found["problem"] or "" for found in item["candidates"] if found["symbol"] == answer["target"]]
    heading = f"{answer['by']} answered: {item['name']} at {item['path']}:{item['line']} {said}"
    return [heading, *indented("\n".join([*problems, answer["message"]]).strip())]


def _heading(thread: dict[str, Any]) -> str:
    place = thread["path"] or (f"plan item {thread['plan_item']}" if thread["plan_item"] else "the change")
    if thread["line"]:
        place += f":{thread['line']}" + (f"-{thread['end_line']}" if thread["end_line"] != thread["line"] else "")
    remarks = {
        "in the base": thread["side"] == "old",
        "changed since": thread["outdated"],
        "resolved": thread["resolved"],
    }
    return ", ".join([f"Thread {thread['id']} on {place}", *(remark for remark, holds in remarks.items() if holds)])
