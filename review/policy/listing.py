"""The reference of settings in the docs."""

import json
from dataclasses import Field
from typing import Any

from review.policy import SECTIONS, policy_json
from review.policy.setting import as_text, kind_of

HEAD = """# Policy

Generated from the settings by `manage.py references`. Each repository has a policy, which lives on the
server and never in the change under review. Only a lead edits it, and each edit is in the trail.

| To | Do |
|---|---|
| Edit it on a page | Open the repository under **Repositories** |
| Edit it on the server | `patchdiff repo set NAME --approvals 2`, or `--policy FILE` with JSON or YAML |
| Read or edit it over REST | `GET` or `PATCH /api/v1/repos/{name}/policy` |

[Checks](checks.md), [plans](plans.md), [verification](verification.md), [proof](proof.md) and
[publication](publication.md) explain the settings in context.
"""


def _default(setting: Field[Any], value: Any) -> str:
    if value in ("", [], {}, None):
        return "none"
    match kind_of(setting):
        case "lines":
            return " ".join(f"`{line}`" for line in value)
        case "document":
            return f"`{json.dumps(value)}`"
    return f"`{as_text(setting, value)}`"


def listing() -> str:
    defaults, lines = policy_json({}), [HEAD]
    for title, settings in SECTIONS.items():
        lines += [f"## {title}", "", "| Setting | Meaning | Default |", "|---|---|---|"]
        for setting in settings:
            cells = f"`{setting.name}`", setting.metadata["meaning"], _default(setting, defaults[setting.name])
            lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
        lines.append("")
    return "\n".join(lines)
