"""Cutting the server's answers down to what a model needs, and saying what was left out."""

from collections.abc import Callable, Sequence
from typing import Any

from patchdiff.client.output import place_of
from patchdiff.client.tools.tool import Json
from patchdiff.errors import Refusal

MAX_ITEMS = 20
MAX_TEXT = 2000
PAGE_CHARACTERS = 20_000
# Most clients give up on a call after 60 seconds.
WAIT_SECONDS = 45
LONGEST_WAIT = 55
PENDING = ("queued", "running")


def filled(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None and value not in ("", [], {})}


def pick(source: Json, names: str) -> Json:
    return filled({name: source.get(name) for name in names.split()})


def clipped(value: Any, characters: int = MAX_TEXT, items: int = MAX_ITEMS) -> Any:
    if isinstance(value, str) and len(value) > characters:
        return f"{value[:characters]}… [{len(value) - characters:,} more characters]"
    if isinstance(value, list):
        rest = [f"… [{len(value) - items:,} more]"] if len(value) > items else []
        return [clipped(item, characters, items) for item in value[:items]] + rest
    if isinstance(value, dict):
        return {name: clipped(item, characters, items) for name, item in value.items()}
    return value


def page(name: str, rows: Sequence[Any], shown: Callable[[Any], Any], offset: int, rest: str) -> Json:
    """As many rows from `offset` as fit in one reply. `rest` is the call for more, with `{}` for its offset."""
    taken: list[Any] = []
    for row in rows[offset : offset + MAX_ITEMS]:
        if len(str(taken)) > PAGE_CHARACTERS:
            break
        taken.append(shown(row))
    end = offset + len(taken)
    more = {f"more_{name}": f"{len(rows) - end:,} more: {rest.format(end)}"} if end < len(rows) else {}
    return {name: taken} | more


def seconds(asked: int | None) -> int:
    return WAIT_SECONDS if asked is None else min(asked, LONGEST_WAIT)


def rejected(refusal: Refusal) -> Json:
    error = clipped(refusal.as_json())
    if refusal.code == "request_malformed":
        error["next_action"] = "Correct that argument, and call again."
    return (
        {"status": "rejected", "error": error}
        | {"deduplicated": False}
        | pick(refusal.details, "pdcp_log_id deduplicated")
    )


def finding(found: Json) -> Json:
    shown = pick(found, "id severity code") | {"at": place_of(found)} | pick(found, "message next_action")
    details = found.get("details", {})
    if frame := details.get("frame"):
        shown["frame"] = f"{place_of(frame)}: {frame['source']}"
    if details.get("named_fix") or (details.get("fix") and "id" in found):
        shown["fix"] = details.get("named_fix") or str(found["id"])
    return dict(clipped(filled(shown | {"waived": found.get("waived") or None}), 1200))


def outcome(result: Json, offset: int, rest: str) -> Json:
    """A verification, a run of tests on a draft, or the checks alone."""
    order = ("block", "confirm", "note")
    findings = sorted(result["findings"], key=lambda found: order.index(found["severity"]))
    reply = {"status": result["status"]} | page("findings", findings, finding, offset, rest)
    if result["status"] in PENDING:
        reply |= pick(result, "step")
    if "tests" in result:
        reply["tests"] = clipped(filled(result["tests"]), 300, 10)
    if result.get("first_failure") and result["status"] in PENDING:
        reply["first_failure"] = clipped(pick(result["first_failure"], "test message"))
    reply["capabilities"] = clipped(result.get("capabilities", []), 400)
    reply["not_verified"] = clipped([f"{gap['what']}: {gap['why']}" for gap in result["not_verified"]], 300)
    failed = [run for run in result.get("runs", ()) if run["exit_code"] != 0 and run["side"] != "base"]
    if result["status"] in ("failed", "incomplete"):
        reply["logs"] = [run["id"] for run in failed[:5]]
    if result.get("sandbox") == "off":
        reply["sandbox"] = "off"
    return filled(reply)


def thread(one: Json) -> Json:
    comments = [pick(said, "id author body") for said in one["comments"]]
    shown = {"thread": one["id"], "at": place_of(one)} | pick(one, "plan_item quote")
    shown |= {name: True for name in ("outdated", "resolved") if one[name]}
    shown |= {"side": "old"} if one["side"] == "old" else {}
    # The first comment says what is asked, and the last ones where the talk stands.
    if len(comments) > 6:
        shown["comments_left_out"], comments = len(comments) - 6, [comments[0], *comments[-5:]]
    return dict(clipped(filled(shown | {"comments": comments}), 4000))


def question(one: Json) -> Json:
    shown = pick(one, "id kind name text") | {"at": place_of(one)}
    return dict(clipped(filled(shown | {"answer": pick(one["answer"] or {}, "by choice target message")}), 4000))


def hypothesis(one: Json) -> Json:
    shown = pick(one, "id by revision statement result summary test_path")
    run = one.get("on_revision") or {}
    failures = [f"{test['id']}: {test['message']}" for test in run.get("tests", ()) if test["message"]]
    return dict(clipped(filled(shown | {"failures": failures, "log": run.get("run")}), items=5))
