"""A delivery note. What an agent wrote is only ever in `claim`, apart from what the server found. Pure."""

from msgspec import Struct

SECTIONS = {
    "changed": ("Changed", "No file."),
    "why": ("Why", "The agent gave no reason."),
    "not_changed": ("Not changed", "Nothing is declared as left out."),
    "verified": ("Verified", "Nothing yet."),
    "not_verified": ("Not verified", "No gap is known."),
    "docs": ("Docs", "No documentation changed."),
    "risks": ("Risks", "None is known."),
}


class Entry(Struct):
    label: str = ""
    # A path, a test or a capability's id.
    subject: str = ""
    text: str = ""
    claim: str = ""


class Command(Struct):
    run: int
    layer: str
    side: str
    command: str
    scope: str
    exit_code: int | None
    cached: bool


class Note(Struct):
    change: int
    title: str
    author: str
    revision: int
    digest: str
    status: str
    changed: list[Entry]
    why: list[Entry]
    not_changed: list[Entry]
    verified: list[Entry]
    not_verified: list[Entry]
    docs: list[Entry]
    risks: list[Entry]
    commands: list[Command]

    @property
    def sections(self) -> list[tuple[str, list[Entry], str]]:
        """Each one's title, its entries, and what to say if it has none."""
        return [(title, getattr(self, name), nothing) for name, (title, nothing) in SECTIONS.items()]
