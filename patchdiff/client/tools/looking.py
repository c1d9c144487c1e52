"""The agent's tools for seeing code: looking up, reading, and context packs."""

from collections.abc import Callable
from typing import Any

from patchdiff.client.output import place_of
from patchdiff.client.tools import replies
from patchdiff.client.tools.arguments import invalid
from patchdiff.client.tools.replies import PAGE_CHARACTERS
from patchdiff.client.tools.session import CLOSED, Session
from patchdiff.client.tools.tool import Json, choice, flag, integer, many, text, tool
from patchdiff.errors import NotFound, Refusal

CHANGE = integer(minimum=1)
NEW_CHANGE = flag("Start another change, for a new task.")
BUDGET = integer("Estimated tokens.", minimum=1)
ROWS = 40
MAX_LINE = 240


def _definition(row: Json) -> str:
    return f"{place_of(row)}-{row['end_line']} {row['kind']} {row['qualified']}: {row['signature']}"


def _reference(row: Json) -> str:
    doubt = "" if row["resolution"] == "static" else f" ({row['resolution']})"
    return f"{place_of(row)} {row['kind']} in {row['within'].partition(':')[2] or 'the module'}{doubt}"


def _affected(row: Json) -> str:
    doubt = "" if row["resolution"] == "static" else f" ({row['resolution']})"
    return f"{place_of(row)} {row['qualified'] or 'the module'}, hop {row['hops']}{doubt}"


def _hit(row: Json) -> str:
    return f"{place_of(row)}: {row['text'].strip()}"


# Each kind of look-up, with its query of the index and the line that shows one result.
LOOKUPS: dict[str, tuple[str, Callable[[Json], str]]] = {
    "definitions": ("definitions", _definition),
    "references": ("references", _reference),
    "impact": ("impact", _affected),
    "members": ("members", lambda row: f"{row['relation']} {_definition(row)}"),
    "tests": ("tests", lambda row: f"{row['id']} ({row['source']})"),
    "text": ("search", _hit),
    "regex": ("search", _hit),
    "files": ("files", lambda row: row["path"] + (f" ({row['files']})" if row["path"].endswith("/") else "")),
}


def _ask_index(session: Session, change: Json | None, route: str, **query: Any) -> Json:
    address = session.in_repository(f"index/{route}", change["repository"] if change else "")
    return dict(session.connection.get(address, change=change and change["id"], **query))


@tool(
    """Find code, with your edits applied. `query` is a symbol (`name`, `Class.method`, `path:Name`), or a text or regex
    to search for. `files` lists the folder `path`, or paths that fit `query`. Look up `references` before you alter a
    signature.""",
    read_only=True,
    query=text(),
    kind=choice(*LOOKUPS, description="Default: definitions."),
    path=text("Only in this file; for text, regex and files also a folder."),
    offset=integer(minimum=0),
    change=CHANGE,
)
def lookup(
    session: Session, query: str = "", kind: str = "", path: str = "", offset: int = 0, change: int | None = None
) -> Json:
    kind = kind or ("definitions" if query else "files")
    route, line = LOOKUPS[kind]
    current = session.current(change)
    if current and not change and current["state"] in CLOSED:
        current = None
    asked: Json
    if route in ("search", "files"):
        asked = {"q": query, "path": path, "regex": kind == "regex" or None}
    elif query:
        asked = {"symbol": f"{path}:{query}" if path and ":" not in query else query}
    else:
        asked = {"path" if kind == "tests" else "symbol": path}
    if kind != "files" and not (query or (path and route != "search")):
        raise invalid("There is nothing to look for.", "Send a `query`.", argument="query")
    found = _ask_index(session, current, route, offset=offset, limit=ROWS, **asked)
    reply = {
        "total": found["total"],
        "results": replies.clipped([line(row) for row in found["results"]], MAX_LINE, ROWS),
    }
    further: Json = {"more": f"Call again with offset={offset + ROWS}." if found["next"] else None}
    if len(found.get("matched", ())) > 1:
        further["matched"] = found["matched"]
    if near := found.get("suggestions"):
        further["suggestions"] = [*near["names"], *map(_hit, near["text_hits"][:10])]
    if route not in ("search", "files"):
        further |= {"notes": found["notes"], "skipped": [one["path"] for one in found["skipped"][:5]]}
    elif found["truncated"] and not found["next"]:
        further["notes"] = found["notes"]
    return reply | dict(replies.clipped(replies.filled(further), MAX_LINE))


@tool(
    """Read a file, some of its lines, or one symbol, with the `version` that an edit needs. Read what you will edit:
    reviewers see what you never read. Your first read opens a change, which later calls use unless they name one.""",
    read_only=True,
    path=text("From the repository's top."),
    symbol=text("Only this function, class or key. `path` is then optional."),
    start_line=integer(minimum=1),
    end_line=integer(minimum=1),
    show=choice("outline", "diff", description="The file's symbols, or your whole change so far."),
    log=integer("A test log, by a number from `logs`."),
    offset=integer("Only as `more` tells you.", minimum=0),
    change=CHANGE,
)
def read(
    session: Session,
    path: str = "",
    symbol: str = "",
    show: str = "",
    log: int | None = None,
    offset: int | None = None,
    change: int | None = None,
    **lines: int,
) -> Json:
    if log is not None:
        whole = session.connection.send("GET", f"/runs/{log}/log").text
        # A log's verdict is at its end.
        return _part(whole, max(len(whole) - PAGE_CHARACTERS, 0) if offset is None else offset)
    if show == "diff":
        change = session.change(change)
        whole = session.connection.send("GET", f"/changes/{change}/diff").content.decode(errors="replace")
        return {"change": change} | _part(whole, offset or 0)
    if not (path or symbol):
        raise invalid("There is nothing to read.", "Send a `path` or a `symbol`. `lookup` finds them.", argument="path")
    reply = replies.filled(session.work_in(change, join=False))
    change = int(reply["change"])
    path, symbol = (session.relative(change, path), symbol) if path else _file_of(session, change, symbol)
    try:
        if show == "outline":
            return reply | _outline(session, change, path, offset or 0)
        if symbol and not lines:
            lines = _lines_of(session, change, path, symbol)
        return reply | _lines(session, change, path, offset, **lines)
    except Refusal as refusal:
        if refusal.code == "path_absent" and (near := _paths_near(session, change, path)):
            refusal.details["near"], refusal.next_action = near, f"Did you mean one of `near`? {refusal.next_action}"
        raise


def _paths_near(session: Session, change: int, path: str) -> list[str]:
    """A folder's content, or paths that are spelt alike."""
    try:
        return [row["path"] for row in _ask_index(session, session.current(change), "files", path=path)["results"]]
    except Refusal as refusal:
        return list(refusal.details.get("near", ()))


def _part(whole: str, start: int) -> Json:
    end = start + PAGE_CHARACTERS
    reply = {"text": whole[start:end]}
    if start or end < len(whole):
        following = f"Call again with offset={end if end < len(whole) else 0}."
        reply["more"] = f"This is {start:,} to {min(end, len(whole)):,} of {len(whole):,} characters. {following}"
    return reply


def _file_of(session: Session, change: int, symbol: str) -> tuple[str, str]:
    found = _ask_index(session, session.current(change), "definitions", symbol=symbol, limit=ROWS)
    if not found["results"]:
        advice = "Use one of `candidates`, or search with `lookup`."
        near = found.get("suggestions", {}).get("names", [])
        raise NotFound("symbol_not_found", f"Nothing is defined as `{symbol[:200]}`.", advice, candidates=near)
    if len({(row["path"], row["qualified"]) for row in found["results"]}) > 1:
        message, candidates = f"`{symbol}` has {found['total']} definitions.", [r["symbol"] for r in found["results"]]
        raise Refusal("symbol_ambiguous", message, "Send one of `candidates` as `symbol`.", candidates=candidates)
    return found["results"][0]["path"], found["results"][0]["qualified"]


def _outline(session: Session, change: int, path: str, offset: int) -> Json:
    found = session.get(change, "/scopes", path=path, offset=offset, limit=200)
    rows = [f"{one['line']}-{one['end_line']} {one['kind']} {one['symbol']}"[:MAX_LINE] for one in found["results"]]
    more = {"more": f"Call again with offset={offset + len(rows)}."} if found["next"] else {}
    return replies.pick(found, "path version") | {"outline": rows} | more


def _lines_of(session: Session, change: int, path: str, symbol: str) -> dict[str, int]:
    """A function with its overloads, or a property with its setter, is read as one."""
    symbol = symbol.removeprefix(f"{path}:")
    near = session.get(change, "/scopes", path=path, query=symbol, limit=1000)["results"]
    names = [one["symbol"].partition("#")[0] for one in near]
    fitting = {symbol} & set(names) or {name for name in names if name.endswith(f".{symbol}")}
    scopes = [one for one, name in zip(near, names, strict=True) if name in fitting]
    if len(fitting) != 1:
        # The server knows each language's other spellings, and otherwise refuses with the candidates.
        scopes = session.post(change, "/observations", path=path, selections=[{"symbol_name": symbol}])["scopes"]
    return {"start_line": scopes[0]["line"], "end_line": scopes[-1]["end_line"]}


def _lines(
    session: Session, change: int, path: str, offset: int | None, start_line: int = 1, end_line: int | None = None
) -> Json:
    if end_line is not None and end_line < start_line:
        raise invalid("`end_line` is before `start_line`.", "Both count from 1, and `end_line` is included.")
    asked = {"start_line": start_line, "end_line": end_line, "start": offset}
    file = session.get(change, "/file", path=path, length=PAGE_CHARACTERS, **asked)
    reply = replies.pick(file, "path version")
    if file["text"] is None:
        return reply | {"binary": True, "size": file["size"]}
    shown, more = file["text"], None
    last = start_line + shown.count("\n") - shown.endswith("\n")
    if len(shown) == PAGE_CHARACTERS and file["next_start"] is not None:
        if "\n" in shown:
            shown = shown[: shown.rindex("\n") + 1]
            last = start_line + shown.count("\n") - 1
            more = f"Cut after line {last}. Call again with start_line={last + 1}, or show=outline."
        else:
            more = f"Line {last} is cut. Call again with start_line={last}, offset={file['next_start']}."
    elif not shown and file["size"]:
        more = f"The file ends before line {start_line}."
    lines = f"{start_line}-{last}" + (", the file's end" if file["next_start"] is None else "") if shown else None
    return reply | replies.filled({"lines": lines, "more": more}) | {"text": shown}


@tool(
    """Start a task here if you do not yet know the place. From its requirement you get the definitions, callers,
    tests and contracts that matter, within a token budget. The requirement is kept for the reviewer.""",
    read_only=True,
    requirement=text("The task in full, with its names and error messages. Default: the change's."),
    budget_tokens=BUDGET,
    stage=choice("full", "outline", description="`outline` is cheaper: then ask again with `symbols`."),
    symbols=many(text(), "Must be included."),
    paths=many(text()),
    kind=choice("fix", "feature", "refactor", "interface", "test"),
    acceptance=many(text()),
    contracts_from=many(text(), "Other repositories."),
    change=CHANGE,
    new_change=NEW_CHANGE,
)
def context(
    session: Session, requirement: str = "", change: int | None = None, new_change: bool = False, **rest: Any
) -> Json:
    reply = session.work_in(change, join=False, new=new_change, title=requirement, requirement=requirement)
    # Before the pack, so that an edit in between makes a guard stale rather than falsely fresh.
    edited = {file["path"]: file["version"] for file in session.get(reply["change"])["files"]}
    pack = session.post(reply["change"], "/context", requirement=requirement, **rest)
    shown = [file["path"] for file in pack["receipt"]["files"] if not file["repository"]]
    moved = {path: edited[path] for path in shown if path in edited}
    return replies.filled(reply | {"versions": moved | {"any other file": 0}} | pack_reply(pack))


def pack_reply(pack: Json) -> Json:
    """The text is never cut here: it is the exact payload that the receipt is for."""
    return {"receipt": replies.pick(pack["receipt"], "id estimated_tokens sha256"), "text": pack["text"]}
