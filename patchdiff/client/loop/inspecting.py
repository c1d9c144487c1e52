"""The start of a conversation: a context pack, and what the ledger knows of the work so far."""

from collections.abc import Sequence
from typing import Any

from patchdiff.client.loop import prompts
from patchdiff.client.loop.exchange import Conversation, Model
from patchdiff.errors import Refusal
from patchdiff.receipts import estimate_tokens
from patchdiff.wording import counted

# Of the room in a request. The rest is for the turns that follow, and for JSON's escapes.
PACK_SHARE, LARGEST_PACK_SHARE, DIFF_SHARE = 0.45, 0.85, 0.2
LARGEST_PACK, MAX_PATHS = 100_000, 5


def open_conversation(model: Model, standing: dict[str, Any], said: Sequence[str], step: str) -> Conversation:
    journal = model.journal
    diff = journal.send("GET", "/diff").text if standing["files"] else ""
    if estimate_tokens(diff) > model.limits.budget_tokens * DIFF_SHARE:
        diff = "The diff is too long to show. Read the files that you need."
    ending = f"{prompts.situation(standing, said, diff)}\n\n{prompts.NEXT[step]}".strip()
    bare = Conversation(f"{standing['requirement'] or standing['title']}\n\n{ending}")
    if model.room(bare) < 0:
        # It goes on to the gate, which stores its receipt and refuses it.
        journal.end("inspect", "failed", "The task alone is over the budget, so no context pack was made.")
        return bare
    places = [*prompts.blocks_of(standing), *standing["threads"]]
    paths = list(dict.fromkeys(one["path"] for one in places if one["path"]))[:MAX_PATHS]
    pack = _pack(model, standing["requirement"], model.room(Conversation(ending)), paths)
    counts = f"an estimated {estimate_tokens(pack['text']):,} tokens, {counted(len(pack['ambiguities']), 'ambiguity')}"
    journal.end("inspect", "done", f"A context pack of {counts}.")
    return Conversation(f"{pack['text'].rstrip()}\n\n{ending}")


def _pack(model: Model, requirement: str, room: int, paths: list[str]) -> Any:
    def pack(share: float, paths: list[str]) -> Any:
        budget = min(max(int(room * share), 1), LARGEST_PACK)
        return model.journal.post("/context", requirement=requirement, budget_tokens=budget, paths=paths)

    try:
        return pack(PACK_SHARE, paths)
    except Refusal as refusal:
        # A finding's file may be too long, or gone.
        if refusal.status not in (400, 404, 422):
            raise
    return pack(LARGEST_PACK_SHARE, [])
