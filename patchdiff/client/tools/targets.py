"""Tools that name a file by its `target_file_id`: importing, reading, saving and replaying it."""

import time
from typing import Any
from urllib.parse import quote

from patchdiff.canonical import sha256_of
from patchdiff.client.tools import replies
from patchdiff.client.tools.arguments import invalid
from patchdiff.client.tools.feedback import settled, verdict_of
from patchdiff.client.tools.session import Session
from patchdiff.client.tools.tool import Json, flag, integer, many, record, text, tool
from patchdiff.errors import Conflict, Forbidden, NotFound, Refusal

TARGET = text("From `initialize_target`.")
GUARDS = {
    "expected_target_version": integer("The `version` that you last saw. Give this, the hash, or both."),
    "expected_current_hash": text("The `current_hash` that you last saw."),
}
LINEAGE = {
    "client_request_id": text("New for each request. Repeat it only to retry the same one, which then counts once."),
    "parent_pdcp_log_id": integer("The `pdcp_log_id` that this corrects or follows."),
}
MOST_CHARACTERS = 200_000
# Past the end of any file, so that an import is not recorded as a reading.
NOTHING = 2**31
SAVED = {"published": "published", "needs_work": "needs_work", "approved": "approved"}


def target_named(session: Session, target_file_id: str) -> Json:
    try:
        return dict(session.connection.get(f"/targets/{quote(target_file_id.lower(), safe='')}"))
    except Refusal as refusal:
        if refusal.status != NotFound.status:
            raise
        advice = "Use the `target_file_id` that came with the file's import."
        raise NotFound("target_not_found", f"There is no target {target_file_id[:80]!r}.", advice) from None


def head(target: Json) -> Json:
    return {name: target[name] for name in ("target_file_id", "path", "version")} | {"current_hash": target["sha256"]}


def _existing(session: Session, change: int, path: str) -> Json | None:
    try:
        return dict(session.get(change, "/file", path=path, start=NOTHING))
    except Refusal as refusal:
        if refusal.status != NotFound.status or refusal.code == "change_not_found":
            raise
        return None


@tool(
    """Import a file into a change, and get the `target_file_id` that the other tools take. Use `from_workspace` for a
    file of the repository, and `content` for a new one. Nothing is written to disk until a person approves.""",
    "filename",
    filename=text("The path from the repository's top."),
    content=text("A new file's text."),
    from_workspace=flag("Take the file as the repository has it."),
    change=integer("Default: this connection's change, which its first import opens.", minimum=1),
    **LINEAGE,
)
def initialize_target(
    session: Session,
    filename: str,
    content: str | None = None,
    from_workspace: bool = False,
    change: int | None = None,
    **lineage: Any,
) -> Json:
    place = session.work_in(change)
    change, reply = place["change"], {"status": "accepted", "deduplicated": False} | replies.filled(place)
    path = session.relative(change, filename)
    if content is None or (from_workspace and not content):
        return reply | head(session.get(change, "/file", path=path, start=NOTHING))
    file = _existing(session, change, path)
    is_same = file is not None and file["sha256"] == sha256_of(content.encode(errors="replace"))
    # Only the ledger can tell a retry from a second attempt.
    if file is None or (file["version"] and "client_request_id" in lineage):
        operations = [{"op": "create_file", "path": path, "text": content}]
        done = session.post(change, "/transactions", intent=f"Add {path}", operations=operations, **lineage)
        return reply | head(done["files"][0]) | replies.pick(done, "pdcp_log_id deduplicated warnings")
    if not is_same:
        advice = "Import it with `from_workspace` and no `content`, then edit it."
        raise Conflict("path_exists", f"{path} exists, with other content. Nothing was applied.", advice, **head(file))
    return reply | head(file)


@tool(
    "Read a target's text. If `next_start` is not null, call again with it as `start`.",
    "target_file_id",
    read_only=True,
    target_file_id=TARGET,
    start=integer("In code points, from 0.", minimum=0),
    length=integer(f"Default {replies.PAGE_CHARACTERS:,}; at most {MOST_CHARACTERS:,}.", minimum=1),
)
def read_target(session: Session, target_file_id: str, start: int = 0, length: int = replies.PAGE_CHARACTERS) -> Json:
    target = target_named(session, target_file_id)
    file = session.get(target["change"], "/file", path=target["path"], start=start, length=min(length, MOST_CHARACTERS))
    names = ("encoding", "eol", "start", "truncated", "next_start", "text")
    return head(file) | {name: file[name] for name in names}


@tool(
    """Find each place of an exact text in a target. A result's `occurrence_index` selects it in an edit, and its
    `start` and `end` in a span. If `next_occurrence` is not null, call again with it as `start_occurrence`.""",
    "target_file_id text",
    read_only=True,
    target_file_id=TARGET,
    text=text(),
    context_chars=integer("Around each place. Default 80.", minimum=0),
    start_occurrence=integer("From 1.", minimum=1),
    max_results=integer("Default 20.", minimum=1),
)
def find_occurrences(
    session: Session, target_file_id: str, context_chars: int = 80, max_results: int = 20, **query: Any
) -> Json:
    target, context_chars = target_named(session, target_file_id), min(context_chars, 2000)
    fitting = MOST_CHARACTERS // (2 * context_chars + len(query["text"]) + 200)
    bounds = {"context_chars": context_chars, "max_results": max(min(max_results, fitting), 1)}
    found = session.get(target["change"], "/occurrences", path=target["path"], **bounds, **query)
    return head(found) | {name: found[name] for name in ("total", "total_is_exact", "next_occurrence", "results")}


@tool(
    "List a target's functions, classes, keys or headings. If `next_offset` is not null, call again with it.",
    "target_file_id",
    read_only=True,
    target_file_id=TARGET,
    query=text("Part of a name."),
    kind=text("Such as `function`, `method` or `class`."),
    offset=integer(minimum=0),
)
def list_scopes(session: Session, target_file_id: str, offset: int = 0, **query: Any) -> Json:
    target = target_named(session, target_file_id)
    found = session.get(target["change"], "/scopes", path=target["path"], offset=offset, limit=200, **query)
    scopes = [_scope(scope, "signature") for scope in found["results"]]
    following = offset + len(scopes) if found["next"] else None
    return head(found) | {"total": found["total"], "next_offset": following, "scopes": scopes}


def _scope(scope: Json, further: str) -> Json:
    return {"symbol_name": scope["symbol"]} | replies.pick(scope, f"kind line end_line {further}")


@tool(
    """Read the text of several scopes of one version, to edit them with `commit_bundle`. They must not overlap.""",
    "target_file_id selections",
    read_only=True,
    target_file_id=TARGET,
    selections=many(record("symbol_name", symbol_name=text("A name, or `Class.method`."), kind=text())),
)
def observe_scopes(session: Session, target_file_id: str, selections: list[Json]) -> Json:
    target = target_named(session, target_file_id)
    seen = session.post(target["change"], "/observations", path=target["path"], selections=selections)
    if (size := sum(len(scope["text"]) for scope in seen["scopes"])) > MOST_CHARACTERS:
        message = f"These scopes hold {size:,} characters, and a reply at most {MOST_CHARACTERS:,}."
        raise invalid(message, "Select fewer scopes, or methods in place of their class.")
    return dict(seen) | {"scopes": [_scope(scope, "observation_id text") for scope in seen["scopes"]]}


@tool(
    """Checkpoint the target's change. With `sync_workspace`, submit the whole change: the server verifies it, and
    answers `pending_review` with the page's `url`, `published` where policy allows, or `needs_work` with what to mend.
    Call it again to hear what has become of the change.""",
    "target_file_id",
    target_file_id=TARGET,
    **GUARDS,
    sync_workspace=flag(),
    wait_seconds=integer(f"For the verdict. Default {replies.WAIT_SECONDS}.", minimum=0),
    offset=integer("Of the findings and threads to show.", minimum=0),
    **LINEAGE,
)
def save(
    session: Session,
    target_file_id: str,
    sync_workspace: bool = False,
    wait_seconds: int | None = None,
    offset: int = 0,
    **fields: Any,
) -> Json:
    target = target_named(session, target_file_id)
    _check_guards(target, fields)
    change = target["change"]
    if "parent_pdcp_log_id" in fields:
        session.get(change, f"/transactions/{fields['parent_pdcp_log_id']}")
    reply = head(target) | {"change": change}
    if sync_workspace:
        return reply | _sync(session, change, replies.seconds(wait_seconds), offset)
    earlier = session.get(change, "/checkpoints", limit=1)["total"]
    number = session.post(change, "/checkpoints")["number"]
    return {"status": "accepted"} | reply | {"checkpoint": number, "deduplicated": number <= earlier}


def _check_guards(target: Json, guards: Json) -> None:
    path, version, current = target["path"], target["version"], target["sha256"]
    state = {"path": path, "current_version": version, "current_hash": current}
    advice = "Read the target again, and save if it is as you want it."
    if (expected := guards.get("expected_target_version", version)) != version:
        raise Conflict("target_version_mismatch", f"{path} is at version {version}, not {expected}.", advice, **state)
    if "expected_current_hash" in guards and guards["expected_current_hash"].lower() != current:
        raise Conflict("target_hash_mismatch", f"{path} does not have the expected hash.", advice, **state)


def _publish_if_allowed(session: Session, change: int) -> None:
    """An agent's token leaves that to a reviewer."""
    try:
        session.post(change, "/publish")
    except Refusal as refusal:
        if refusal.status != Forbidden.status:
            raise


def _sync(session: Session, change: int, seconds: int, offset: int) -> Json:
    deadline, shown = time.monotonic() + seconds, session.get(change)
    is_new = shown["state"] == "draft"
    if is_new:
        session.post(change, "/submit")
    elif shown["state"] == "approved":
        _publish_if_allowed(session, change)
    elif shown["state"] in ("rejected", "abandoned"):
        raise Conflict("change_closed", f"The change is {shown['state']}.", "Import the files again, for a new one.")
    verification, shown = settled(session, change, deadline)
    rest = "save again with offset={}"
    reply = {"status": SAVED.get(shown["state"], "pending_review"), "deduplicated": not is_new}
    reply |= replies.pick(shown, "state url") | {"verification": verdict_of(verification, offset, rest)}
    if shown["state"] != "published":
        told = session.get(change, "/resume")
        reply |= replies.clipped(replies.pick(told, "messages next_action"), 4000)
        reply |= replies.page("threads", told["threads"], replies.thread, offset, rest)
        if shown["state"] in ("verifying", "in_review"):
            # These profiles have no `wait`.
            reply["next_action"] = f"{reply['next_action']} To hear more, `save` again with `sync_workspace`."
    return replies.filled(reply)


@tool(
    "Rebuild a target from its base and the log, and check each step by hash.",
    "target_file_id",
    read_only=True,
    target_file_id=TARGET,
    version=integer("Default: the current one.", minimum=0),
    start=integer("Where in the rebuilt text to begin.", minimum=0),
)
def replay(session: Session, target_file_id: str, version: int | None = None, start: int = 0) -> Json:
    target = target_named(session, target_file_id)
    built = session.get(target["change"], "/replay", path=target["path"], version=version)
    whole, end = built["text"] or "", start + replies.PAGE_CHARACTERS
    shown = {"text": built["text"] and whole[start:end], "next_start": end if end < len(whole) else None}
    shown["truncated"] = len(whole[start:end]) < len(whole)
    return head(built) | {name: built[name] for name in ("verified", "transactions", "purged")} | shown
