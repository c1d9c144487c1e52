"""Plans and policies as people save them: JSON or YAML, in whatever encoding their editor chose."""

import json
import re
from typing import Any

import yaml

from patchdiff.edits.text import text_view
from patchdiff.errors import Malformed

MAX_CHARACTERS = 1_000_000
# As it is copied from a chat or a README.
FENCED = re.compile(r"```\w*[ \t]*(\r?\n.*)```", re.DOTALL)


class _Loader(yaml.BaseLoader):
    """Keeps every scalar as text, so that `no` and `1.10` stay what they are until their field gives them a type."""

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        # A few nested aliases expand to gigabytes.
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError("aliases (*name) are not supported; quote a value that starts with *")
        return super().compose_node(parent, index)


def read_document(source: str | bytes, what: str, code: str) -> Any:
    """The data in `source`. `what` names it in a refusal, which has the given `code`."""
    view = text_view(source) if isinstance(source, bytes) else None
    text = source.removeprefix("\ufeff") if isinstance(source, str) else view.text if view else None
    if text is None or len(text) > MAX_CHARACTERS:
        raise Malformed(code, f"{what} is not text of up to {MAX_CHARACTERS:,} characters.", "Send JSON or YAML.")
    if fenced := FENCED.fullmatch(text.strip()):
        text = fenced[1]
    try:
        try:
            return json.loads(text)
        except ValueError:
            return yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        why = "it is nested too deeply" if isinstance(error, RecursionError) else " ".join(str(error).split())
        why = why.replace('in "<unicode string>",', "at")[:300]
        raise Malformed(code, f"{what} is neither JSON nor YAML: {why}.", _advice(text)) from None


def _advice(text: str) -> str:
    if (place := text.find("\N{NO-BREAK SPACE}")) < 0:
        return "Mend it and send it again."
    line = text.count("\n", 0, place) + 1
    return f"Line {line} has a no-break space, as text from a web page does. Put a plain space there."
