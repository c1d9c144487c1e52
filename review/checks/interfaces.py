"""Public definitions that a change takes away, or that must now be called differently."""

import re
from pathlib import PurePosixPath

from index.languages.facts import FUNCTION_KINDS, Definition, Parameter
from index.languages.python.fallback import may_supply
from index.resolve.model import Symbol
from patchdiff.wording import counted
from review.checks.nodes import SCRIPTS
from review.checks.reshaping import reshaping
from review.checks.rule import Kind, Results, rule
from review.checks.view import ChangedDefinition, ChangeView, Version
from review.wording import listed

PRIVATE_PATH = re.compile(r"(^|/)(_(?!_init__)[^/]*|internal|docs?|examples?|scripts|benchmarks?|migrations)(/|$)")
VARIADIC = ("rest", "keywords")
ENTRY_POINT = re.compile(r"(^|/)(__init__\.py|index\.[cm]?[jt]sx?)$")
# What a manifest holds if other projects can install the code below it.
PYTHON_LIBRARY = {
    "pyproject.toml": rb"\[(build-system|tool\.poetry)\]",
    "setup.py": rb"setup\(",
    "setup.cfg": rb"\[metadata\]",
}
SCRIPT_LIBRARY = {"package.json": rb'(?s)\A(?!.*"private"\s*:\s*true).*"(main|exports|module|types)"\s*:'}
LIBRARY_MARKS = {"python": PYTHON_LIBRARY} | dict.fromkeys(SCRIPTS, SCRIPT_LIBRARY)
ADVICE = "Keep the old form working, or tell its users what to do in the plan's `migration_note`."

BREAKING = Kind(
    "public_signature",
    "confirm",
    "A public function or class is removed, or old calls no longer fit it, and the plan has no migration note.",
    ADVICE,
)
FORBIDDEN = Kind("public_signature", "block", "The same, where the policy asks for a block.", ADVICE)
NOTED = Kind("public_signature", "note", "The same with a migration note, or where the policy asks for a note.", ADVICE)


@rule("public signatures", BREAKING, FORBIDDEN, NOTED)
def public_signatures(change: ChangeView) -> Results:
    broken = [(found, how) for found in change.in_time(change.definitions) if (how := _breakage(change, found))]
    if not broken:
        return
    note = change.declared_plan.migration_note.strip() if change.declared_plan else ""
    kind = NOTED if note else {"note": NOTED, "confirm": BREAKING, "block": FORBIDDEN}[change.policy.public_signature]
    if kind is BREAKING and all(_is_renamed_in_private(change, found) for found, _ in broken):
        kind = NOTED
    lines = [f"{found.file.path}: `{found.either.qualified}` {how}" for found, how in broken]
    first, how = broken[0]
    if lines[1:]:
        message = listed(f"{counted(len(lines), 'public definition')} no longer fit their old use.", lines)
    else:
        message = f"The public `{first.either.qualified}` {how}."
    line = first.new.line if first.new else first.file.new_line(first.either.line)
    yield kind.found(message + (f"\nMigration note: {note}" if note else ""), first.file.path, line)


def _breakage(change: ChangeView, found: ChangedDefinition) -> str:
    file, old, new = found.file, found.old, found.new
    if not old or not file.new.facts or file.new.facts.has_errors or not _is_public(file.old, old):
        return ""
    if "overload" in old.modifiers or (old.kind not in FUNCTION_KINDS and old.kind not in ("class", "struct")):
        return ""
    if new is None:
        heir = reshaping(change).renamed.get(old.name)
        return "" if _lives_on(change, found) else f"is renamed to `{heir}`" if heir else "is removed"
    if not new.exported:
        return "is no longer exported"
    if old.kind not in FUNCTION_KINDS or new.kind not in FUNCTION_KINDS:
        return ""
    if ("async" in old.modifiers) != ("async" in new.modifiers) and file.new.language == "python":
        return "is now async" if "async" in new.modifiers else "is no longer async"
    if file.new.language == "go":
        return "has other types" if _go_types(old) != _go_types(new) else ""
    return _misfit(old.parameters, new.parameters, by_name=file.new.language == "python")


def _is_renamed_in_private(change: ChangeView, found: ChangedDefinition) -> bool:
    """Where nothing offers the name to other projects, its users are all in sight, and the symbol rules check them."""
    version, name = found.file.old, found.either.name
    heirs = [
        other.new
        for other in found.file.definitions
        if other.new and not other.old and other.new.name == reshaping(change).renamed.get(name)
    ]
    if found.new or not heirs or heirs[0].parameters != found.either.parameters or not version.facts:
        return False
    if version.language == "python" and (version.facts.exports or version.path.endswith("__init__.py")):
        return False
    # With no user in the repository, it must be there for someone else.
    users = [path for path in change.before.mentioning(name) if path != version.path]
    if not users or any(ENTRY_POINT.search(path) for path in [*users, version.path]):
        return False
    return not _is_in_library(change, version)


def _is_in_library(change: ChangeView, version: Version) -> bool:
    if version.language == "go":
        return not any((facts := change.before.facts(path)) and facts.package == "main" for path in _mains(change))
    marks = LIBRARY_MARKS.get(version.language or "")
    if marks is None:
        return True
    return any(
        re.search(pattern, change.before.content(str(folder / name)) or b"")
        for folder in PurePosixPath(version.path).parents
        for name, pattern in marks.items()
    )


def _mains(change: ChangeView) -> list[str]:
    return [path for path in change.before.defining("main") if re.fullmatch(r"[^/]+|cmd/.*", path)]


def _is_public(version: Version, definition: Definition) -> bool:
    if version.provenance != "hand-written" or not version.facts or version.facts.package == "main":
        return False
    exports = version.facts.exports
    if PRIVATE_PATH.search(version.path):
        return False
    while True:
        if not definition.exported and definition.name not in ("__init__", "__call__", "constructor"):
            return False
        if definition.parent <= 0:
            return version.language != "python" or exports is None or definition.name in exports
        definition = version.definitions[definition.parent]
        if definition.kind in FUNCTION_KINDS:
            return False


def _lives_on(change: ChangeView, found: ChangedDefinition) -> bool:
    """By an import, by inheritance or in another file of its package; or it went with its class, which is reported."""
    file, old = found.file, found.either
    facts, owner = file.new.facts, old.qualified.rpartition(".")[0]
    if not facts or any(other.qualified == old.qualified for other in facts.definitions):
        return True
    if file.new.language == "go":
        return any(other.new and other.new.qualified == old.qualified for other in change.definitions)
    if not owner:
        return old.name in facts.scopes[0].bindings or old.name in (facts.exports or ()) or may_supply(facts, old.name)
    numbers = [number for number, other in enumerate(facts.definitions) if other.qualified == owner]
    return not numbers or bool(change.after.resolver.member(Symbol(file.path, numbers[-1]), old.name))


def _misfit(old: list[Parameter], new: list[Parameter], *, by_name: bool) -> str:
    """Why a call that fitted the old parameters may not fit the new."""
    kinds, names = {parameter.kind for parameter in new}, {parameter.name: parameter for parameter in new}
    placed = [parameter for parameter in new if parameter.kind in ("positional", "either")]
    served = set()
    for position, parameter in enumerate(old):
        if parameter.kind in VARIADIC:
            if parameter.kind not in kinds:
                return f"no longer takes `{parameter.name}`"
            continue
        is_keyword = parameter.kind == "keyword"
        heir = names.get(parameter.name) if is_keyword else placed[position] if position < len(placed) else None
        if heir is None:
            if ("keywords" if is_keyword else "rest") not in kinds:
                return f"no longer takes `{parameter.name}`" + (" by position" if parameter.name in names else "")
            continue
        is_named = by_name and parameter.kind == "either" and parameter.name not in ("self", "cls")
        if heir.name != parameter.name and (is_named or parameter.name in names):
            return f"has `{heir.name}` where it had `{parameter.name}`"
        if heir.default is None and parameter.default is not None:
            return f"now requires `{heir.name}`"
        served.add(heir.name)
    required = (one.name for one in new if one.default is None and one.kind not in VARIADIC and one.name not in served)
    return next((f"now requires `{name}`" for name in required), "")


def _go_types(function: Definition) -> tuple[list[str | None], int]:
    """The parameters' types, but for a variadic one, and the number of results."""
    after_name = function.signature.partition(f"{function.name}(")[2]
    while (flatter := re.sub(r"(?<=[\w\]])\([^()]*\)", "", after_name)) != after_name:
        after_name = flatter
    results = after_name.partition(")")[2].strip()
    types = [parameter.annotation for parameter in function.parameters if parameter.kind != "rest"]
    return types, results.count(",") + bool(results)
