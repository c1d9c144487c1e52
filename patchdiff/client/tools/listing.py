"""The tool reference and the tools' schemas. `python -m patchdiff.client.tools.listing` writes both under docs/."""

import json
from collections.abc import Iterator
from pathlib import Path

from patchdiff.client.tools.table import OFFERED, PROFILES, TOOLS
from patchdiff.client.tools.tool import PREFIX, Json, Tool


def schemas() -> str:
    tools = {name: {"description": tool.description, "inputSchema": tool.schema} for name, tool in TOOLS.items()}
    profiles = {profile: [tool.name for tool in theirs] for profile, theirs in PROFILES.items()}
    return json.dumps(OFFERED | {"profiles": profiles, "tools": tools}, indent=1, ensure_ascii=False) + "\n"


def reference() -> str:
    lines = [
        "# MCP tools",
        "",
        "`python -m patchdiff.client.tools.listing` writes this page and [schemas/mcp.json](schemas/mcp.json) from the",
        f"code. [MCP](mcp.md) covers set-up and replies. Names begin with `{PREFIX}`. A star marks what is needed.",
        "",
        "| Profile | Tools |",
        "|---|---|",
    ]
    for profile, tools in PROFILES.items():
        links = ", ".join(f"[`{_short(tool)}`](#{_short(tool)})" for tool in tools)
        lines.append(f"| `{profile}` | {'All' if profile == 'full' else links} |")
    for tool in TOOLS.values():
        lines += ["", f"## {_short(tool)}", "", tool.description, "", "| Argument | Type | Meaning |", "|---|---|---|"]
        lines += _rows(tool.schema, "")
    return "\n".join(lines) + "\n"


def _short(tool: Tool) -> str:
    return tool.name.removeprefix(PREFIX)


def _rows(schema: Json, place: str) -> Iterator[str]:
    for name, field in schema.get("properties", {}).items():
        kind = f"list of {field['items']['type']}s" if "items" in field else field["type"]
        kind = ", ".join(f"`{value}`" for value in field.get("enum", ())) or kind
        star = " *" if name in schema.get("required", ()) else ""
        yield f"| `{place}{name}`{star} | {kind} | {field.get('description', '')} |"
        yield from _rows(field.get("items", field), f"{place}{name}{'[]' if 'items' in field else ''}.")


def documents() -> dict[str, str]:
    return {"docs/mcp-tools.md": reference(), "docs/schemas/mcp.json": schemas()}


if __name__ == "__main__":
    for path, content in documents().items():
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(content, encoding="utf-8")
