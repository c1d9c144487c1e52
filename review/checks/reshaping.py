"""How a change reshapes the code outside its tests, which the tests then have to follow."""

import re
from typing import NamedTuple

from index.languages.facts import CONSTRUCTORS, Definition
from index.resolve.model import Symbol
from review.checks.view import ChangedDefinition, ChangeView, Version, shared


class Reshaping(NamedTuple):
    # Definitions that are gone, and not merely moved or renamed.
    removed: dict[Symbol, str]
    # Old name to new name.
    renamed: dict[str, str]
    # The names of what is now called with other arguments.
    resigned: set[str]


@shared
def reshaping(change: ChangeView) -> Reshaping:
    changed = [found for found in change.definitions if found.file.provenance != "test"]
    added = [found for found in changed if not found.old]
    added_names = {found.either.name for found in added}
    by_text = {_nameless(found.file.new, found.either): found.either.name for found in added}
    by_place = {(found.file, found.either.line, found.either.kind): found.either.name for found in added}
    result = Reshaping({}, {}, set())
    for found in change.in_time(changed):
        old, file = found.old, found.file
        if old and found.new:
            result.resigned.update(_called_as(found) if old.parameters != found.new.parameters else ())
        elif old and found.old_symbol and old.name not in added_names:
            in_its_place = by_place.get((file, file.new_line(old.line), old.kind))
            if name := by_text.get(_nameless(file.old, old)) or in_its_place:
                result.renamed[old.name] = name
            else:
                result.removed[found.old_symbol] = old.name
    # A field is a parameter of its class, where the constructor is made from the fields.
    fields = (found.either for found in changed if found.either.kind == "attribute" and not (found.old and found.new))
    result.resigned.update(field.qualified.split(".")[-2] for field in fields if "." in field.qualified)
    return result


def _called_as(found: ChangedDefinition) -> list[str]:
    return found.either.qualified.split(".")[-2 if found.either.name in CONSTRUCTORS else -1 :]


def _nameless(version: Version, definition: Definition) -> tuple[str, ...]:
    words = re.findall(r"\w+|\S", "\n".join(version.lines[definition.start_line - 1 : definition.end_line]))
    return tuple(word for word in words if word != definition.name)
