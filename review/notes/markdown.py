"""A delivery note as Markdown, in which no text of an agent or a repository can become markup. Pure."""

import re

from review.notes.note import Command, Entry, Note

MARKUP = re.compile(r"[\\`*\[\]<>#|~&$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)](?= )")


def note_markdown(note: Note) -> str:
    lines = [
        f"# Delivery note for change {note.change}, revision {note.revision}",
        "",
        f"Title, by {_plain(note.author)}: “{_plain(note.title)}”",
        "",
        f"Digest `{note.digest}`. Verification: {note.status}. Repeat it with `patchdiff verify {note.change}`.",
    ]
    for title, entries, nothing in note.sections:
        lines += ["", f"## {title}", "", *([f"- {_entry(entry)}" for entry in entries] or [nothing])]
    lines += ["", "## Commands", "", *([f"- {_command(command)}" for command in note.commands] or ["None ran."])]
    return "\n".join(lines) + "\n"


def _plain(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall(r"`+", text)), default=0))
    space = " " if len(fence) > 1 else ""
    return fence + space + re.sub(r"[\r\n]+", " ↵ ", text) + space + fence


def _entry(entry: Entry) -> str:
    parts = [
        entry.label and f"**{_plain(entry.label.capitalize())}**",
        entry.subject and _code(entry.subject),
        _plain(entry.text),
        entry.claim and f"*Agent's claim:* “{_plain(entry.claim)}”",
    ]
    return " ".join(filter(None, parts))


def _command(command: Command) -> str:
    ended = "stopped" if command.exit_code is None else f"exit {command.exit_code}"
    facts = [command.scope, ended, f"run {command.run}", "from an earlier verification" if command.cached else ""]
    where, how = f"{command.layer}, {command.side}", "; ".join(filter(None, facts))
    return f"{_plain(where)}: {_code(command.command)} ({_plain(how)})"
