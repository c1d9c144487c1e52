"""Signed checkpoints, which tie the chains together and to a key that the database does not hold."""

import json
import time
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from django.db import connection, transaction
from django.utils import timezone

from patchdiff import home
from patchdiff.advisory import advisory_lock
from patchdiff.canonical import canonical_json, sha256_of
from patchdiff.errors import Conflict, Malformed, Refusal
from patchdiff.trail import keys
from patchdiff.trail.models import Chain, Event, SignedCheckpoint

SIGN_EVERY_SECONDS = 5
RETRY_SECONDS = 300
HEADS_AT_ONCE = 5000
# It skips a chain that is being written to, and so never waits; that chain is in the next checkpoint anyway.
MARK_SIGNED = """
UPDATE trail_chain SET is_signed = true WHERE name IN (
    SELECT name FROM trail_chain JOIN unnest(%s::text[], %s::text[]) signed (name, head) USING (name, head)
    FOR UPDATE OF trail_chain SKIP LOCKED
)
"""
UNMATCHED_HEADS = f"""
SELECT signed.chain, number, checkpoint, event.id IS NULL
FROM unnest(%s::text[], %s::bigint[], %s::text[], %s::bigint[]) signed (chain, number, hash, checkpoint)
LEFT JOIN {Event._meta.db_table} event USING (chain, number)
WHERE event.hash IS DISTINCT FROM signed.hash ORDER BY checkpoint
"""

_next_sweep = 0.0


class Statement(msgspec.Struct):
    number: int
    at: datetime
    # The SHA-256 of the statement before it.
    previous: str
    public_key: str
    # A chain's name to its length and the hash of its last event.
    heads: dict[str, tuple[int, str]]


def statement_of(checkpoint: SignedCheckpoint) -> Statement | None:
    try:
        return msgspec.json.decode(checkpoint.statement, type=Statement)
    except msgspec.DecodeError:
        return None


def as_json(checkpoint: SignedCheckpoint) -> dict[str, Any]:
    return {"number": checkpoint.number, "statement": checkpoint.statement, "signature": checkpoint.signature}


def read_copy(path: Path) -> SignedCheckpoint:
    try:
        fields = json.loads(path.read_bytes())
        return SignedCheckpoint(int(fields["number"]), str(fields["statement"]), str(fields["signature"]))
    except (OSError, ValueError, KeyError, TypeError, OverflowError):
        advice = "Give a file that holds what `patchdiff audit checkpoint --json` printed."
        raise Malformed("checkpoint_unreadable", f"{path} cannot be read as a checkpoint.", advice) from None


def copy_file() -> Path:
    return home.folder("trail") / "latest.json"


def kept_copy() -> SignedCheckpoint | None:
    """Without a copy outside the database, the latest checkpoints could be removed along with their events."""
    return read_copy(copy_file()) if copy_file().exists() else None


def latest_checkpoint() -> SignedCheckpoint | None:
    return SignedCheckpoint.objects.order_by("number").last()


def _is_stored(copy: SignedCheckpoint) -> bool:
    return SignedCheckpoint.objects.filter(**as_json(copy)).exists()


def sign_checkpoint() -> SignedCheckpoint | None:
    """Sign what has been appended, if anything, and return the latest checkpoint. No writer waits for it."""
    # Held past the commit, so that the copy is written after it and never goes back to an earlier checkpoint.
    with advisory_lock(b"sign"), connection.cursor() as cursor:
        last = latest_checkpoint()
        moved = {chain.name: (chain.length, chain.head) for chain in Chain.objects.filter(is_signed=False)}
        if not moved:
            return last
        checkpoint = _following(last, moved)
        checkpoint.save(force_insert=True)
        transaction.on_commit(lambda: keys.write_durably(copy_file(), json.dumps(as_json(checkpoint)).encode()))
        cursor.execute(MARK_SIGNED, [list(moved), [head for _, head in moved.values()]])
        return checkpoint


def _following(last: SignedCheckpoint | None, moved: dict[str, tuple[int, str]]) -> SignedCheckpoint:
    if (copy := kept_copy()) and not _is_stored(copy):
        # Going on would overwrite the only evidence.
        message = f"The database has lost signed checkpoint {copy.number}, so no more are signed."
        advice = f"Run `patchdiff audit verify`. If you restored an earlier database on purpose, delete {copy_file()}."
        raise Conflict("checkpoint_missing", message, advice)
    key = keys.signing_key() or (None if last else keys.create_key())
    if key is None or (last and not keys.has_signed(key.public_key(), last.statement, last.signature)):
        message = "The latest checkpoint was not signed with this machine's key."
        raise Conflict("trail_key_missing", message, keys.RESTORE_KEY)
    number, previous = (last.number + 1, sha256_of(last.statement.encode())) if last else (1, "")
    text = canonical_json(
        msgspec.to_builtins(Statement(number, timezone.now(), previous, keys.public_name(key), moved))
    )
    return SignedCheckpoint(number, text, key.sign(text.encode()).hex())


def keep_signing() -> None:
    """The sweep. While nothing is appended, it costs one look at an empty index."""
    global _next_sweep
    if time.monotonic() < _next_sweep:
        return
    _next_sweep = time.monotonic() + SIGN_EVERY_SECONDS
    try:
        if Chain.objects.filter(is_signed=False).exists():
            sign_checkpoint()
    except Refusal:
        # Only a person can mend these, and the log should not fill up meanwhile.
        _next_sweep = time.monotonic() + RETRY_SECONDS
        raise


def checkpoint_breaks(copies: Iterable[SignedCheckpoint], only: Collection[str] = ()) -> Iterator[str]:
    """Where the checkpoints are not whole, or the chains, or `only` some, are not what was signed."""
    key, previous = keys.signing_key(), ""
    heads: list[tuple[str, int, str, int]] = []
    for number, checkpoint in enumerate(SignedCheckpoint.objects.order_by("number").iterator(), 1):
        statement = statement_of(checkpoint)
        if key is None:
            yield f"checkpoints: there is no {keys.key_file()} to check them with. {keys.RESTORE_KEY}"
            return
        if not statement or not keys.has_signed(key.public_key(), checkpoint.statement, checkpoint.signature):
            yield f"checkpoints: number {checkpoint.number} was altered, or signed with another key"
            return
        if (checkpoint.number, statement.number, statement.previous) != (number, number, previous):
            yield f"checkpoints: number {number} is missing or out of order"
            return
        previous = sha256_of(checkpoint.statement.encode())
        heads += [(name, *head, number) for name, head in statement.heads.items() if not only or name in only]
        if len(heads) >= HEADS_AT_ONCE:
            yield from _unmatched(heads)
            heads = []
    yield from _unmatched(heads)
    for copy in copies:
        if not _is_stored(copy):
            yield f"checkpoints: number {copy.number}, of which there is a copy outside the database, is missing"


def _unmatched(heads: list[tuple[str, int, str, int]]) -> Iterator[str]:
    if not heads:
        return
    with connection.cursor() as cursor:
        cursor.execute(UNMATCHED_HEADS, [list(column) for column in zip(*heads, strict=True)])
        rows = cursor.fetchall()
    for chain, number, checkpoint, is_missing in rows:
        what = f"event {number} is missing" if is_missing else f"the events up to number {number} were rewritten"
        yield f"{chain}: {what}, as signed checkpoint {checkpoint} shows"
