"""Where each coding agent keeps its settings, and how it spells an MCP server."""

from dataclasses import dataclass
from typing import Any

# A wait for a verdict or a review holds a call for up to a minute, which is also Codex's default limit.
CODEX_TOOL_SECONDS = 180


@dataclass(frozen=True)
class Client:
    title: str
    settings_file: str
    instructions_file: str
    # How its settings take the token from the environment.
    token_variable: str = "${PATCHDIFF_TOKEN}"
    instructions_head: str = ""
    instructions_tail: str = ""
    last_step: str = ""

    @property
    def reads_toml(self) -> bool:
        return self.settings_file.endswith(".toml")


CLIENTS = {
    "claude": Client(
        "Claude Code",
        ".mcp.json",
        ".claude/rules/patchdiff.md",
        last_step="It asks once whether to use the project's MCP server.",
    ),
    "codex": Client(
        "Codex",
        ".codex/config.toml",
        # AGENTS.md is the project's own. Codex reads this file in its place, so it has to point there.
        "AGENTS.override.md",
        instructions_tail="\nAlso read and follow AGENTS.md in this folder, if there is one.\n",
        last_step="It reads these settings once you have marked the project as trusted.",
    ),
    "cursor": Client(
        "Cursor",
        ".cursor/mcp.json",
        ".cursor/rules/patchdiff.mdc",
        token_variable="${env:PATCHDIFF_TOKEN}",
        instructions_head="---\ndescription: How code is changed here\nalwaysApply: true\n---\n",
        last_step="Turn the server on in its MCP settings.",
    ),
    "mcp": Client(
        "your agent",
        "patchdiff.mcp.json",
        "PATCHDIFF.md",
        last_step="Point its settings at the files above.",
    ),
}
ALIASES = {"claude-code": "claude"}


def stdio_entry(client: Client, command: list[str], environment: dict[str, str]) -> dict[str, Any]:
    entry = {"command": command[0], "args": command[1:], "env": environment}
    return entry | {"tool_timeout_sec": CODEX_TOOL_SECONDS} if client.reads_toml else {"type": "stdio"} | entry


def http_entry(client: Client, url: str, token: str | None) -> dict[str, Any]:
    """Without `token`, the agent takes it from PATCHDIFF_TOKEN."""
    headers = {"Authorization": f"Bearer {token or client.token_variable}"}
    if not client.reads_toml:
        return {"type": "http", "url": url, "headers": headers}
    access: dict[str, Any] = {"http_headers": headers} if token else {"bearer_token_env_var": "PATCHDIFF_TOKEN"}
    return {"url": url, **access, "tool_timeout_sec": CODEX_TOOL_SECONDS}
