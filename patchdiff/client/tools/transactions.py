"""Tools that edit targets, in each of the transaction formats."""

from typing import Any

from patchdiff.client.tools import replies
from patchdiff.client.tools.arguments import invalid
from patchdiff.client.tools.session import Session
from patchdiff.client.tools.targets import GUARDS, LINEAGE, TARGET, head, target_named
from patchdiff.client.tools.tool import Json, choice, flag, integer, many, record, text, tool

# Each format, and the argument that holds its proposal.
FORMATS = {"patchdiff-tx/1": "edits", "patchdiff-tx/2": "operations", "patchdiff-tx/3": "replacement"}
INTENT = text("Why, in one line.")
MATCH = {
    "match": text("Exact text that occurs once, unless an anchor or the index singles it out."),
    "replace": text(),
    "occurrence_index": integer("From 1."),
    "anchor_before": text("The text directly before the match."),
    "anchor_after": text("The text directly after it."),
}
SPAN = {
    "start": integer("For a span: in code points, from 0."),
    "end": integer("Exclusive."),
    "expected_text": text("What the span holds now."),
    "expected_before": text(),
    "expected_after": text(),
}
EDITS = many(record("match replace", **MATCH), "Applied in order, each to the result of the one before.")
OPERATION = record("replace", op=choice("match", "span"), **MATCH, **SPAN)
OPERATIONS = many(OPERATION, EDITS["description"])
REPLACEMENT = text("The whole new text.")
ALL_OR_NONE = "All apply or none does. If it is rejected, read `error`, correct it and use a new `client_request_id`."


def _take_operations(target: Json, fields: Json) -> list[Json]:
    """Move the guards and the proposal out of `fields`, as the ledger's operations on this one target."""
    guards = {name: fields.pop(name) for name in GUARDS if name in fields}
    given = {name: fields.pop(name) for name in FORMATS.values() if name in fields}
    if len(given) != 1 or [] in given.values():
        raise invalid("A target takes exactly one proposal.", "Send `edits` or `operations`, with one item or more.")
    if "replacement" in given:
        items = [{"op": "modify_file", "text": given["replacement"]}]
    elif "edits" in given:
        items = [edit | {"op": "match"} for edit in given["edits"]]
    else:
        items = [{"op": "match" if "match" in item else "span"} | item for item in given["operations"]]
    if any(item.get("path", target["path"]) != target["path"] for item in items):
        raise invalid(f"An edit of {target['path']} names another file.", "Import that file, and edit its target.")
    return [item | {"path": target["path"]} | guards for item in items]


def _accepted(target: Json, done: Json) -> Json:
    [moved] = done["files"] or [target]
    return _logged(target["change"], done) | head(moved)


def _logged(change: int, done: Json) -> Json:
    logged: Json = replies.clipped(replies.pick(done, "pdcp_log_id deduplicated warnings"))
    return {"status": "accepted", "change": change} | logged


def _commit(session: Session, target_file_id: str, fields: Json) -> Json:
    target = target_named(session, target_file_id)
    operations = _take_operations(target, fields)
    return _accepted(target, session.post(target["change"], "/transactions", operations=operations, **fields))


@tool(
    f"Replace exact texts in a target (`patchdiff-tx/1`). {ALL_OR_NONE}",
    "target_file_id intent edits",
    target_file_id=TARGET,
    **GUARDS,
    intent=INTENT,
    edits=EDITS,
    **LINEAGE,
)
def submit_edits(session: Session, target_file_id: str, **fields: Any) -> Json:
    return _commit(session, target_file_id, fields)


@tool(
    f"Edit a target by `match` and `span` operations (`patchdiff-tx/2`). {ALL_OR_NONE}",
    "target_file_id intent operations",
    target_file_id=TARGET,
    **GUARDS,
    intent=INTENT,
    operations=OPERATIONS,
    **LINEAGE,
)
def submit_operations(session: Session, target_file_id: str, **fields: Any) -> Json:
    return _commit(session, target_file_id, fields)


@tool(
    "Replace a target's whole text (`patchdiff-tx/3`). Its encoding and line ends stay.",
    "target_file_id intent replacement",
    target_file_id=TARGET,
    **GUARDS,
    intent=INTENT,
    replacement=REPLACEMENT,
    **LINEAGE,
)
def submit_replacement(session: Session, target_file_id: str, **fields: Any) -> Json:
    return _commit(session, target_file_id, fields)


@tool(
    f"""Edit scopes that `observe_scopes` returned. Each operation is found in its scope's text as observed, and
    offsets count from that text's start. {ALL_OR_NONE}""",
    "snapshot intent groups",
    snapshot=record(
        "target_file_id observation_bundle_id", target_file_id=TARGET, **GUARDS, observation_bundle_id=text()
    ),
    intent=INTENT,
    groups=many(record("observation_id operations", observation_id=text(), operations=many(OPERATION))),
    **LINEAGE,
)
def commit_bundle(session: Session, snapshot: Json, **fields: Any) -> Json:
    target = target_named(session, snapshot["target_file_id"])
    return _accepted(target, session.post(target["change"], "/bundles", snapshot=snapshot, **fields))


@tool(
    f"Edit several targets of one change, each by `edits` or `operations`. {ALL_OR_NONE}",
    "intent targets",
    intent=INTENT,
    targets=many(record("target_file_id", target_file_id=TARGET, **GUARDS, edits=EDITS, operations=OPERATIONS)),
    **LINEAGE,
)
def commit_multi_target(session: Session, targets: list[Json], **fields: Any) -> Json:
    changes, operations = set(), []
    for given in targets:
        target = target_named(session, given.pop("target_file_id"))
        changes.add(target["change"])
        operations += _take_operations(target, given)
        if given:
            advice = "A target has `target_file_id`, guards, and `edits` or `operations`."
            raise invalid(f"`{min(given)[:80]}` is not a field of a target.", advice)
    if len(changes) != 1:
        advice = "Send one target or more, all imported with the same `change`."
        raise invalid("The targets are not of one change.", advice, changes=sorted(changes))
    [change] = changes
    done = session.post(change, "/transactions", operations=operations, **fields)
    return _logged(change, done) | {"targets": [head(moved) for moved in done["files"]]}


@tool(
    """Show what a proposal would do, and write nothing. `validity.semantic` is `valid`, `invalid`, or `unknown` where
    no syntax hook ran. The hooks only advise.""",
    "target_file_id format",
    read_only=True,
    target_file_id=TARGET,
    format=choice(*FORMATS, description="With `edits`, `operations` and `replacement`, in that order."),
    **GUARDS,
    intent=INTENT,
    edits=EDITS,
    operations=OPERATIONS,
    replacement=REPLACEMENT,
    verify_syntax=flag("Run the hook for the file's format. Default true."),
    verification_hooks=many(text(), "Run only these, such as `python`, `json` or `markdown`."),
    **LINEAGE,
)
def preview(
    session: Session,
    target_file_id: str,
    format: str,
    verify_syntax: bool = True,
    verification_hooks: list[str] | None = None,
    **fields: Any,
) -> Json:
    if FORMATS[format] not in fields:
        raise invalid(f"`{format}` takes `{FORMATS[format]}`.", "Send that, or name another format.", formats=FORMATS)
    target = target_named(session, target_file_id)
    body = {"operations": _take_operations(target, fields), "preview": True, "hooks": verification_hooks or None}
    seen = session.post(target["change"], "/transactions", **{"intent": "Preview"} | fields | body)
    if not (verify_syntax or verification_hooks):
        seen |= {"validity": {"semantic": "unknown"}, "hooks": []}
    [moved] = seen["files"] or [target]
    reply = head(target) | {"proposed_hash": moved["sha256"]} | replies.pick(seen, "validity hooks warnings diff")
    return dict(replies.clipped(reply, replies.PAGE_CHARACTERS))
