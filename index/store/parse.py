"""From a blob to its row. This runs in worker processes, which never load Django."""

import hashlib
from typing import NamedTuple

import msgspec

from index.languages.facts import encode
from index.languages.registry import Unreadable, extract
from index.store.stored import compressed, encode_facts
from patchdiff.limits import MIB

MAX_SOURCE_BYTES = 4 * MIB
SECONDS_PER_FILE = 10


class Key(NamedTuple):
    blob: str
    language: str


# The encoded summary and facts.
Parsed = tuple[bytes, bytes]


class Summary(msgspec.Struct, array_like=True, gc=False, frozen=True):
    """What is kept in memory of every file."""

    # Why there are no facts, or "".
    problem: str = ""
    digest: str = ""
    # One name a line: a list of strings would take ten times the memory.
    defines: str = ""
    mentions: str = ""
    definitions: int = 0
    # Of the encoded facts, as a measure of the memory that they take.
    size: int = 0
    generated: bool = False
    has_errors: bool = False


read_summary = msgspec.msgpack.Decoder(Summary).decode


def parse_blob(content: bytes, language: str) -> Parsed:
    try:
        facts = extract(language, content)
    except Unreadable as error:
        return skipped(str(error))
    encoded = encode_facts(facts)
    summary = Summary(
        digest=hashlib.sha256(encoded).hexdigest()[:32],
        defines="\n".join(sorted(facts.defined_names())),
        mentions="\n".join(sorted(facts.mentioned_names())),
        definitions=len(facts.definitions) - 1,
        size=len(encoded),
        generated=facts.generated,
        has_errors=facts.has_errors,
    )
    return encode(summary), compressed(encoded)


def skipped(problem: str) -> Parsed:
    return encode(Summary(problem)), b""
