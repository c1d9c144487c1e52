"""Adding our part to an agent's files, while all that their owner wrote stays."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from patchdiff.client.connect.clients import Client
from patchdiff.errors import Refusal
from patchdiff.git import git_line

BEGIN, END = "Begin of what `patchdiff connect` writes", "End of what `patchdiff connect` writes"
PASTE = "Mend the file, or run the command without --write and paste what it prints."


def text_of(path: Path) -> str:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return ""
    except (OSError, UnicodeDecodeError) as error:
        raise Refusal("settings_unreadable", f"{path} cannot be read as UTF-8 text: {error}", PASTE) from None


def _with_block(text: str, block: str, comment: str) -> str:
    begin, end = comment.format(BEGIN), comment.format(END)
    eol = "\r\n" if "\r\n" in text else "\n"
    marked = f"{begin}\n{block}{end}".replace("\n", eol)
    changed, found = re.subn(f"{re.escape(begin)}.*?{re.escape(end)}", lambda _: marked, text, count=1, flags=re.S)
    if found:
        return changed
    gap = "" if not text else eol if text.endswith("\n") else eol * 2
    return text + gap + marked + eol


def with_instructions(client: Client, text: str, instructions: str) -> str:
    return _with_block(text or client.instructions_head, instructions + client.instructions_tail, "<!-- {} -->")


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{name} = {_toml(one)}" for name, one in value.items()) + " }"
    # JSON's strings, numbers and lists of them are TOML's too, as long as nothing is escaped as a surrogate pair.
    return json.dumps(value, ensure_ascii=False)


def with_server(client: Client, text: str, entry: dict[str, Any]) -> str:
    try:
        if client.reads_toml:
            table = "".join(f"{name} = {_toml(value)}\n" for name, value in entry.items())
            changed = _with_block(text, f"[mcp_servers.patchdiff]\n{table}", "# {}")
            tomllib.loads(changed.removeprefix("\ufeff"))
            return changed
        settings = json.loads(text.removeprefix("\ufeff").strip() or "{}")
        settings.setdefault("mcpServers", {})["patchdiff"] = entry
    except (ValueError, AttributeError, TypeError) as error:
        raise Refusal("settings_invalid", f"{client.settings_file} cannot take the server: {error}", PASTE) from None
    return json.dumps(settings, indent=2, ensure_ascii=False) + "\n"


def write_files(root: Path, files: dict[str, str]) -> list[str]:
    """Write them, and keep the new ones out of git and so out of every change. Returns those that git tracks."""
    tracked = [name for name in files if git_line(root, "ls-files", "--error-unmatch", "--", name)]
    unseen = [name for name in files if name not in tracked and not git_line(root, "check-ignore", "--", name)]
    try:
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(text.encode())
        if unseen and (place := git_line(root, "rev-parse", "--git-path", "info/exclude")):
            (root / place).parent.mkdir(exist_ok=True)
            with (root / place).open("a") as exclude:
                exclude.write("\n# Written by `patchdiff connect`\n" + "".join(f"/{name}\n" for name in unseen))
    except OSError as error:
        raise Refusal("settings_unwritable", f"The set-up cannot be written: {error}", PASTE) from None
    return tracked
