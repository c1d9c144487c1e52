"""What is put into a list, set or dictionary after it was made."""

from collections.abc import Iterator

from index.languages.facts import Expression, Op
from index.languages.python.builder import Builder, either

ADDING_CALLS = frozenset({"append", "appendleft", "add", "insert", "extend"})


def note_call(builder: Builder, callee: int, arguments: list[Expression]) -> None:
    reference = builder.references[callee]
    added = [Op.ELEMENT, arguments[-1]] if reference.name == "extend" else arguments[-1]
    note(builder, reference.receiver, added)


def note(builder: Builder, container: Expression, added: Expression) -> None:
    match container:
        case [Op.NAME, scope, name, _]:
            for binding in builder.facts.scopes[scope].bindings.get(name, [])[-1:]:
                binding.value = filled(binding.value, [added])
        case int(number) if builder.references[number].receiver is builder.frame.instance:
            builder.added.setdefault((builder.frame.owner, builder.references[number].name), []).append(added)


def filled(made: Expression, added: list[Expression]) -> Expression:
    match made:
        case [Op.BUILTIN, "list" | "set" as name, *held]:
            return [Op.BUILTIN, name, either([*_alternatives(held), *added])]
        case [Op.BUILTIN, "dict", *held]:
            return [Op.BUILTIN, "dict", None, either([*_alternatives(held[1:]), *added])]
    return made


def _alternatives(held: list[Expression]) -> Iterator[Expression]:
    for value in held:
        yield from value[1:] if isinstance(value, list) and value[0] == Op.UNION else [value]
