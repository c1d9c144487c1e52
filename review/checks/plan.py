"""A plan: what a change sets out to do, where, and what it leaves alone."""

import re
from functools import lru_cache
from typing import Literal

import msgspec

# Each further one multiplies the time that a match can take.
MAX_WILDCARDS = 4


class _Part(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Capability(_Part, frozen=True):
    id: str
    claim: str
    kind: Literal["feature", "refactor", "removal"] = "feature"
    # The proof contract.
    surface: str = ""
    action: str = ""
    expect: str = ""
    cleanup: str = ""
    tests: tuple[str, ...] = ()


class Action(_Part, frozen=True):
    # A file, a folder, or a pattern with * and **.
    path: str
    # A dotted name within the file. Without one, the action covers the whole file.
    symbol: str = ""
    capability: str = ""
    reason: Literal["required", "contract_sync", "mirror", "test"] = "required"
    confidence: Literal["high", "medium", "low"] = "high"
    why: str = ""

    @property
    def place(self) -> str:
        return self.path.removeprefix("./").rstrip("/")

    def covers_path(self, path: str) -> bool:
        own = self.place
        if path == own or path.startswith(f"{own}/") or own in ("", "."):
            return True
        # Brackets are no pattern: web frameworks name files with them.
        return "*" in own and _pattern(own).fullmatch(path) is not None

    def covers_symbol(self, qualified: str) -> bool:
        """The symbol itself, whether or not the plan names its class, and whatever is inside it."""
        own = self.symbol.replace("::", ".").rpartition(":")[2].removesuffix("()")
        return not own or f".{own}." in f".{qualified}."


class Omission(_Part, frozen=True):
    what: str
    why: str = ""


class Plan(_Part, frozen=True):
    capabilities: tuple[Capability, ...] = ()
    actions: tuple[Action, ...] = ()
    not_doing: tuple[Omission, ...] = ()
    # What those who use a public interface must do now that it changes.
    migration_note: str = ""
    # The server made it from the diff, so it declares nothing.
    derived: bool = False

    def actions_on(self, path: str, qualified: str | None = None) -> list[Action]:
        return [
            action
            for action in self.actions
            if action.covers_path(path) and (qualified is None or action.covers_symbol(qualified))
        ]


@lru_cache(maxsize=1024)
def _pattern(glob: str) -> re.Pattern[str]:
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}
    parts = re.split(r"(\*\*/|\*\*|\*)", re.sub(r"\*{3,}", "**", glob), maxsplit=MAX_WILDCARDS)
    return re.compile("".join(wildcards.get(part) or re.escape(part) for part in parts))
