"""Tools for a second agent that tests a change independently, and for payloads with receipts."""

from typing import Any

from patchdiff.client.tools import replies
from patchdiff.client.tools.editing import OFFSET, WAIT
from patchdiff.client.tools.looking import BUDGET, CHANGE, pack_reply
from patchdiff.client.tools.session import Session
from patchdiff.client.tools.tool import Json, integer, many, record, text, tool

MOST_ROWS = 1000
MORE = "`list_hypotheses` with offset={}"


@tool(
    """Get a submitted change's requirement, final diff and surrounding code, without its author's reasoning. Look for
    what it gets wrong, and send each suspicion to `add_hypothesis`. Later calls use this change.""",
    read_only=True,
    change=CHANGE,
    budget_tokens=BUDGET,
    paths=many(text(), "Only the diff of these files, if the whole does not fit."),
)
def verifier_pack(
    session: Session, change: int | None = None, budget_tokens: int | None = None, paths: list[str] | None = None
) -> Json:
    change = session.change(change)
    pack = session.get(change, "/verifier-pack", budget_tokens=budget_tokens, path=paths or None)
    session.join(change)
    return {"change": change} | pack_reply(pack)


@tool(
    """Say what you suspect is wrong with someone else's change, with a test that fails if you are right. The server
    runs it on the change and on its base. An opinion without a failing test blocks nothing.""",
    "statement test_path test_text",
    statement=text(),
    test_path=text("A new test file, where the project's runner finds it."),
    test_text=text("That whole file."),
    digest=text("Refuse if the latest revision is another."),
    wait_seconds=WAIT,
    change=CHANGE,
)
def add_hypothesis(session: Session, wait_seconds: int | None = None, change: int | None = None, **body: Any) -> Json:
    change = session.change(change)
    added = session.post(change, "/hypotheses", **body)
    rows = session.get(change, "/hypotheses", wait=replies.seconds(wait_seconds), limit=MOST_ROWS)["results"]
    now = next((row for row in rows if row["id"] == added["id"]), added)
    further = {"next_action": "Call `list_hypotheses` for the result."} if now["result"] == "pending" else {}
    return {"status": "accepted", "change": change} | replies.hypothesis(now) | further


@tool(
    "List a change's hypotheses, once none is `pending`. Each is `confirmed`, `refuted` or `inconclusive`.",
    read_only=True,
    wait_seconds=WAIT,
    offset=OFFSET,
    change=CHANGE,
)
def list_hypotheses(
    session: Session, wait_seconds: int | None = None, offset: int = 0, change: int | None = None
) -> Json:
    change = session.change(change)
    rows = session.get(change, "/hypotheses", wait=replies.seconds(wait_seconds), limit=MOST_ROWS)["results"]
    return {"change": change} | replies.page("hypotheses", rows, replies.hypothesis, offset, MORE)


@tool(
    "Get exactly these files and lines as one text, with a receipt. What does not fit is refused, and never cut.",
    "files",
    read_only=True,
    files=many(record("path", path=text(), start_line=integer(), end_line=integer(), why=text())),
    requirement=text(),
    acceptance=many(text()),
    budget_tokens=BUDGET,
    change=CHANGE,
)
def manifest(session: Session, change: int | None = None, **body: Any) -> Json:
    reply = replies.filled(session.work_in(change, join=False))
    return reply | pack_reply(session.post(reply["change"], "/manifests", **body))


@tool("List the receipts of a change's packs and manifests.", read_only=True, offset=OFFSET, change=CHANGE)
def list_receipts(session: Session, offset: int = 0, change: int | None = None) -> Json:
    change = session.change(change)
    rows = session.get(change, "/receipts", limit=MOST_ROWS)["results"]
    return {"change": change} | replies.page("receipts", rows, _receipt, offset, "call again with offset={}")


def _receipt(receipt: Json) -> Any:
    files = [replies.pick(file, "path ranges lines_left_out") for file in receipt["files"]]
    shown = replies.pick(receipt, "id kind claimed by characters estimated_tokens sha256 base_commit tail")
    return replies.clipped(shown | {"files": files})
