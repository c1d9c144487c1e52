"""Walks import statements."""

from tree_sitter import Node

from index.languages.facts import Import, Op
from index.languages.python.builder import Builder
from index.languages.python.nodes import parts


def plain_import(builder: Builder, node: Node) -> None:
    for item in parts(node):
        dotted, alias = _aliased(builder, item)
        module = _dotted(builder, dotted)
        top = module.partition(".")[0]
        number = _add(builder, module, "", alias or top, dotted)
        _refer(builder, dotted, number, alias)
        if not alias and top != module:
            # `import a.b` also imports `a`, and binds that.
            number = _add(builder, top, "", top, dotted)
        _bind(builder, alias or top, number, node)


def from_import(builder: Builder, node: Node) -> None:
    source, *items = parts(node)
    module = _dotted(builder, source)
    for item in items:
        if item.type == "wildcard_import":
            _refer(builder, source, _add(builder, module, "*", "", item), "")
        elif not item.is_error:
            dotted, alias = _aliased(builder, item)
            name = builder.text(dotted)
            number = _add(builder, module, name, alias or name, dotted)
            _refer(builder, dotted, number, alias)
            _bind(builder, alias or name, number, node)


def _aliased(builder: Builder, item: Node) -> tuple[Node, str]:
    if item.type != "aliased_import":
        return item, ""
    found = item.named_children
    return found[0], builder.text(found[-1])


def _dotted(builder: Builder, node: Node) -> str:
    return "".join(builder.text(node).replace("\\", "").split())


def _add(builder: Builder, module: str, name: str, alias: str, node: Node) -> int:
    line = builder.line(node.start_byte)
    entry = Import(module, name, alias, line, builder.scope, builder.optional_imports, builder.type_checking)
    builder.facts.imports.append(entry)
    return len(builder.facts.imports) - 1


def _refer(builder: Builder, node: Node, number: int, alias: str) -> None:
    while node.named_child_count:
        node = node.named_children[-1]
    if (name := builder.text(node)).isidentifier():
        builder.references[builder.refer(name, "import", node.start_byte, [Op.IMPORT, number])].alias = alias


def _bind(builder: Builder, name: str, number: int, statement: Node) -> None:
    builder.frame.variables.discard(name)
    builder.bind(name, [Op.IMPORT, number], statement.end_byte)
