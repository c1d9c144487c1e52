"""Which files of docs/ are generated, and from what."""

import json
from pathlib import Path
from typing import Any

from drf_spectacular.renderers import OpenApiJsonRenderer

from patchdiff.web.schema import openapi
from review.checks.listing import listing as findings
from review.policy.listing import listing as policy
from review.references import breaks, commands, routes, tools

DOCS = Path(__file__).parents[2] / "docs"
BREAKS = {
    "schemas/openapi.json": breaks.api_breaks,
    "schemas/mcp.json": breaks.tool_breaks,
    "schemas/commands.json": breaks.command_breaks,
}


def _json(schema: Any) -> str:
    return json.dumps(schema, indent=1, ensure_ascii=False) + "\n"


def documents() -> dict[str, str]:
    api = json.loads(OpenApiJsonRenderer().render(openapi()))
    return {
        "policy.md": policy(),
        "findings.md": findings(),
        "reference/commands.md": commands.listing(),
        "reference/rest.md": routes.listing(api),
        "reference/tools.md": tools.listing(),
        "schemas/mcp.json": _json(tools.schema()),
        "schemas/commands.json": _json(commands.schema()),
        "schemas/openapi.json": _json(api),
    }


def broken_promises(current: dict[str, str]) -> list[str]:
    """What `current` takes away from the schemas as they stand in docs/."""
    return [
        found
        for name, compare in BREAKS.items()
        if (DOCS / name).exists()
        for found in compare(json.loads((DOCS / name).read_text()), json.loads(current[name]))
    ]
