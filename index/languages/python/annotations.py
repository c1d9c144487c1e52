"""Walks annotations and base classes."""

from tree_sitter import Node

from index.languages.facts import UNKNOWN_RECEIVER, Expression, Op
from index.languages.python.builder import Builder
from index.languages.python.expressions import named, visit
from index.languages.python.nodes import parts
from index.languages.python.strings import quoted_type


def annotation(builder: Builder, node: Node | None, kind: str = "type") -> Expression:
    if node is None:
        return None
    match node.type, parts(node):
        case "type" | "parenthesized_expression" | "splat_type", [inner]:
            return annotation(builder, inner, kind)
        case "identifier" | "attribute", _:
            reference = named(builder, node, kind)
            is_self = isinstance(reference, int) and builder.references[reference].name == "Self"
            return [Op.SELF, builder.frame.owner] if is_self and builder.frame.owner else reference
        case "string", _:
            return quoted_type(builder, node)
        case "union_type" | "binary_operator" | "list" | "tuple", alternatives:
            return [Op.UNION, *(annotation(builder, alternative) for alternative in alternatives)]
        case "generic_type", [base, listed]:
            return _generic(builder, base, parts(listed), kind)
        case "subscript", [base, *arguments]:
            return _generic(builder, base, arguments, kind)
        case "member_type", [owner, name]:
            receiver = annotation(builder, owner)
            receiver = UNKNOWN_RECEIVER if receiver is None else receiver
            return builder.refer(builder.text(name), kind, name.start_byte, receiver)
    return visit(builder, node)


def _generic(builder: Builder, base: Node, arguments: list[Node], kind: str) -> Expression:
    generic = annotation(builder, base, kind)
    name = builder.references[generic].name if isinstance(generic, int) else ""
    # Their other arguments are values, so a string there is no type.
    types = {"Literal": 0, "Annotated": 1}.get(name, len(arguments))
    found = [annotation(builder, argument) for argument in arguments[:types]]
    for argument in arguments[types:]:
        visit(builder, argument)
    return [Op.GENERIC, generic, *found]
