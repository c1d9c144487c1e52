"""The agent's tools for working on a draft: planning, editing, checking and running tests."""

from typing import Any

from patchdiff.client.output import place_of
from patchdiff.client.tools import replies
from patchdiff.client.tools.arguments import invalid
from patchdiff.client.tools.looking import CHANGE, NEW_CHANGE
from patchdiff.client.tools.session import Session
from patchdiff.client.tools.tool import Json, choice, flag, integer, many, record, text, tool
from patchdiff.edits.operations import FIELDS
from patchdiff.errors import Refusal

WAIT = integer(f"Seconds; default {replies.WAIT_SECONDS}.", minimum=0)
OFFSET = integer(minimum=0)
MAX_PLANNED = 100
PLAN_PARTS = "capabilities actions not_doing migration_note"
OPERATION = record(
    op=choice(*(op for op in FIELDS if op not in ("span", "patch")), description="Optional with `match`."),
    path=text(),
    expected_target_version=integer("The file's `version`. Not for a new file."),
    match=text("Exact text that occurs once."),
    replace=text(),
    occurrence_index=integer("From 1, if it occurs more often."),
    symbol=text(),
    text=text("For files and symbols. Indented as it will stand."),
    line_contains=text("insert_line: the line of `symbol` to insert after."),
    to=text("rename_file"),
)
CAPABILITY = record(
    "id claim",
    id=text("C1, C2…"),
    claim=text("One testable statement."),
    tests=many(text(), "Ids of the tests that prove it."),
    kind=choice("feature", "refactor", "removal", description="Default: feature, whose tests must fail without it."),
    **dict.fromkeys(("surface", "action", "expect", "cleanup"), text()),
)
ACTION = record(
    "path", path=text(), symbol=text(), capability=text(), reason=choice("required", "contract_sync", "mirror", "test")
)
WHAT_AND_WHY = record("what why", what=text(), why=text())


@tool(
    """Optional for a small fix. Set the whole plan: what will be true, where you will edit, what you leave alone.
    Or get a draft of one with `draft_for`, or record a `dead_end` so that no one tries it again. With no arguments,
    read the plan.""",
    capabilities=many(CAPABILITY),
    actions=many(ACTION),
    not_doing=many(WHAT_AND_WHY),
    migration_note=text("For a changed public interface. Sent alone, it leaves the rest of the plan."),
    draft_for=many(text(), "Symbols to alter, each maybe as `name=new signature`."),
    dead_end=WHAT_AND_WHY,
    change=CHANGE,
    new_change=NEW_CHANGE,
)
def plan(
    session: Session,
    draft_for: list[str] | None = None,
    dead_end: Json | None = None,
    change: int | None = None,
    new_change: bool = False,
    **parts: Any,
) -> Json:
    if draft_for and parts:
        raise invalid("`draft_for` stores nothing.", "Send it alone, then send the plan that you make of it.")
    title = next((one["claim"] for one in parts.get("capabilities", ())), "Planned work" if parts else "")
    reply = replies.filled(session.work_in(change, join=bool(parts), new=new_change, title=title))
    change = int(reply["change"])
    if dead_end:
        reply["dead_end"] = session.post(change, "/dead-ends", **dead_end)["id"]
    if draft_for:
        seeds = [dict(zip(("symbol", "signature"), seed.split("=", 1), strict=False)) for seed in draft_for]
        draft = replies.clipped(replies.filled(session.post(change, "/plan/draft", seeds=seeds)), items=MAX_PLANNED)
        return reply | {"draft": draft, "next_action": "Reword the claims, and send the parts as your plan."}
    if parts:
        if not (parts.get("capabilities") or parts.get("actions")):
            # Findings ask for a `migration_note`, and sending just that must not wipe out the plan.
            earlier = session.get(change, "/plan")
            parts = ({} if earlier["derived"] else replies.pick(earlier, PLAN_PARTS)) | parts
        stored = session.connection.send("PUT", f"/changes/{change}/plan", parts).json()
        return {"status": "accepted"} | reply | plan_standing(stored)
    if dead_end:
        return {"status": "accepted"} | reply
    stored = session.get(change, "/plan")
    shown = replies.pick(stored, f"derived {PLAN_PARTS} reviews")
    for name in shown.keys() & {"capabilities", "actions"}:
        shown[name] = [replies.filled(item) for item in shown[name]]
    return reply | plan_standing(stored) | dict(replies.clipped(shown, items=MAX_PLANNED))


def plan_standing(stored: Json) -> Json:
    risk = stored["risk"]
    shown = {"plan_version": stored["version"], "plan_status": stored["version"] and stored["status"]}
    shown |= {"risk": risk["level"], "risk_reasons": [reason["text"] for reason in risk["reasons"]]}
    return dict(replies.clipped(replies.filled(shown | {"policy_demands": risk["demands"]}), 300))


@tool(
    """Edit files in your change; the working tree is not touched. Send `operations` or a `patch`: all apply, in order,
    or none. Include a test that fails without your fix. Then `submit`. If rejected, do as `error.next_action` says.""",
    intent=text("Why, in one line. The first one titles the change."),
    operations=many(OPERATION),
    patch=text("A unified diff, `*** Begin Patch` or SEARCH/REPLACE blocks. Needs no version."),
    capability=text("The plan's id that this serves."),
    preview=flag("Only show the diff."),
    undo=integer("Instead, take back this `pdcp_log_id`."),
    fix=text("Instead, have the server make a finding's `fix`."),
    rebase=flag("Instead, merge with the repository as it is now."),
    resolutions=many(record("path", path=text(), text=text(), take=choice("change", "base")), "For its conflicts."),
    onto=text("From the conflict's details."),
    client_request_id=text("Makes a retry safe."),
    parent_pdcp_log_id=integer(),
    change=CHANGE,
    new_change=NEW_CHANGE,
)
def edit(session: Session, change: int | None = None, new_change: bool = False, **fields: Any) -> Json:
    fields = {name: value for name, value in fields.items() if value}
    ways = [name for name in ("operations", "patch", "undo", "fix", "rebase") if name in fields]
    if ways != ["operations", "patch"] and len(ways) != 1:
        raise invalid("An edit is made in exactly one way.", "Send `operations`, `patch`, `undo`, `fix` or `rebase`.")
    merging = {name: fields.pop(name) for name in ("onto", "resolutions") if name in fields}
    if merging and "rebase" not in fields:
        raise invalid("`resolutions` and `onto` belong to a rebase.", "Send them with `rebase`.")
    if "preview" in fields and ways[0] in ("fix", "rebase"):
        raise invalid(f"`{ways[0]}` has no preview.", "Leave `preview` out.")
    if ways[0] in ("operations", "patch"):
        if "intent" not in fields:
            raise invalid("`intent` is missing.", "Say in one line why you make this edit.", argument="intent")
        reply = replies.filled(session.work_in(change, new=new_change, move_on=False))
        operations = [_operation(session, reply["change"], item) for item in fields.pop("operations", ())]
        operations += [{"op": "patch", "text": fields.pop("patch")}] if "patch" in fields else []
        return _edited(reply, session.post(reply["change"], "/transactions", operations=operations, **fields))
    change = session.change(change)
    if "undo" in fields:
        done = session.post(change, f"/transactions/{fields.pop('undo')}/undo", **fields)
    elif "fix" in fields:
        done = session.post(change, "/fixes", **{"finding" if fields["fix"].isdecimal() else "fix": fields["fix"]})
    else:
        done = _rebase(session, change, merging)
    return _edited({"change": change}, done)


def _rebase(session: Session, change: int, merging: Json) -> Any:
    try:
        return session.post(change, "/rebase", **merging)
    except Refusal as refusal:
        # A reply would cut such a text short, and an agent that sent it back would lose the rest of the file.
        long = [one for one in refusal.details.get("conflicts", ()) if len(one.get("text") or "") > replies.MAX_TEXT]
        for conflict in long:
            del conflict["text"]
        if long:
            refusal.next_action += " For a long file, take `base`, then make your edits to that file again."
        raise


def _operation(session: Session, change: int, item: Json) -> Json:
    path = {"path": session.relative(change, item["path"])} if "path" in item else {}
    # Replies call it `version`, and so models do too.
    guard = {"expected_target_version": item.pop("version")} if "version" in item else {}
    return ({"op": "match"} if "match" in item else {}) | guard | item | path


def _edited(reply: Json, done: Json) -> Json:
    warnings = [f"{place_of(one)} {one['code']}: {one['message']}".strip() for one in done.get("warnings", ())]
    reply |= replies.filled({"warnings": replies.clipped(warnings)})
    if done.get("preview"):
        return reply | dict(replies.clipped(replies.pick(done, "validity diff"), replies.PAGE_CHARACTERS))
    logged = {"deduplicated": False} | replies.pick(done, "pdcp_log_id deduplicated state")
    return {"status": "accepted"} | reply | logged | versions(done["files"])


def versions(files: list[Json]) -> Json:
    shown: Json = {"versions": {file["path"]: file["version"] for file in files[:MAX_PLANNED]}}
    if len(files) > MAX_PLANNED:
        shown["more_versions"] = f"{len(files) - MAX_PLANNED:,} more files: `read` gives the version of each."
    return shown


@tool(
    "Check the draft at once, without tests: syntax, imports, broken callers, weakened tests. Submits nothing.",
    read_only=True,
    offset=OFFSET,
    change=CHANGE,
)
def check(session: Session, offset: int = 0, change: int | None = None) -> Json:
    change = session.change(change)
    return replies.outcome(session.get(change, "/checks"), offset, "call again with offset={}") | {"change": change}


@tool(
    "Run tests on the draft in the sandbox, compared with its base. Submits nothing; `submit` runs tests too.",
    tests=many(text(), "Ids, files or folders. Default: those your edits affect."),
    run=integer("Instead, wait for this earlier run."),
    wait_seconds=WAIT,
    offset=OFFSET,
    change=CHANGE,
)
def test(
    session: Session,
    tests: list[str] | None = None,
    run: int | None = None,
    wait_seconds: int | None = None,
    offset: int = 0,
    change: int | None = None,
) -> Json:
    wait = replies.seconds(wait_seconds)
    if run is None:
        change = int(session.work_in(change, join=False)["change"])
        result = session.post(change, "/test-runs", tests=tests or None, wait=wait)
    else:
        change = session.change(change)
        result = session.get(change, f"/test-runs/{run}", wait=wait)
    again = f"call again with run={result['id']}"
    reply = replies.outcome(result, offset, again + ", offset={}") | {"change": change, "run": result["id"]}
    return reply | ({"next_action": f"To go on waiting, {again}."} if result["status"] in replies.PENDING else {})
