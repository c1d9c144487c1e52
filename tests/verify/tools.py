"""Projects for the real JavaScript tools, which scripts/test installs."""

import sys
from pathlib import Path

NODE_MODULES = Path(sys.prefix, "node", "node_modules")


def with_node_modules(made, folder=""):
    assert NODE_MODULES.is_dir(), "Vitest and Jest are not installed; scripts/test installs them"
    (made.root / ".git/info/exclude").write_text("node_modules\n")
    (made.root / folder / "node_modules").symlink_to(NODE_MODULES)
    return made


def finding(verdict, code):
    found = [one for one in verdict["findings"] if one["code"] == code]
    assert len(found) == 1, verdict["findings"]
    return found[0]


def layers(verdict):
    return {layer["name"]: layer["status"] for layer in verdict["layers"]}
