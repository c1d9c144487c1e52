"""Scopes of Python, Ruby, PHP, JavaScript and TypeScript."""

from tree_sitter import Node

from patchdiff.syntax.scopes.model import Body
from patchdiff.syntax.scopes.rules import (
    Definition,
    Rules,
    braced_body,
    child,
    children,
    end_without_comments,
    field,
    kinds,
    named,
    only,
    parent_type,
    text_of,
    value_body,
    wrapped,
)


def _python(node: Node, kind: str) -> Definition | None:
    outer = wrapped(node, "decorated_definition", "expression_statement")
    if colon := child(node, ":") if kind in ("function", "class") else None:
        found = named(node, kind, body=Body(colon.end_byte, node.end_byte, "lines"))
    else:
        left = field(node, "left")
        name = left.named_child(0) if left and kind == "type" else left
        name = name.named_child(0) if name and name.type == "generic_type" else name
        if not name or name.type != "identifier" or not _alone_on_its_lines(outer):
            return None
        found = named(node, kind, name, value_body(field(node, "right")))
    if found and (block := outer.parent):
        found.outer, found.end = outer, end_without_comments(node)
        if block.type == "block" and not any(_is_other_code(other, outer) for other in block.named_children):
            found.filler = "pass"
    return found


def _is_other_code(other: Node, node: Node) -> bool:
    return other != node and other.type != "comment"


def _alone_on_its_lines(statement: Node) -> bool:
    block = statement.parent
    if not block or block.type not in ("module", "block"):
        return False
    before, after = statement.prev_sibling or block.prev_sibling, statement.next_sibling
    return not (before and before.end_point.row == statement.start_point.row) and not (after and after.type == ";")


def _ruby(node: Node, kind: str) -> Definition | None:
    name = field(node, "name", "left")
    if name is None:
        return None
    if kind == "constant":
        statement = name.type == "constant" and parent_type(node) in ("program", "body_statement")
        return named(node, kind, name, value_body(field(node, "right"))) if statement else None
    header, closer = field(node, "parameters", "superclass") or name, child(node, "end")
    body = Body(header.end_byte, closer.start_byte, "enclosed") if closer else value_body(field(node, "body"))
    # `private def name` is a call with the definition as its argument.
    outer = wrapped(node, "argument_list", "call") if parent_type(node) == "argument_list" else node
    return Definition(tuple(filter(None, text_of(name).split("::"))), kind, name, node, body, outer)


def _php(node: Node, kind: str) -> Definition | None:
    if kind == "namespace" and not field(node, "body"):
        return None
    if node.type not in ("const_declaration", "property_declaration"):
        return named(node, kind)
    element = only(children(node, "const_element", "property_element"))
    name = child(field(element, "name") or element, "name")
    if not element or not name:
        return None
    return named(node, kind, name, value_body(element.children[-1] if child(element, "=") else None))


FUNCTION_VALUES = ("arrow_function", "function_expression", "generator_function")
JAVASCRIPT_WRAPPERS = ("export_statement", "ambient_declaration", "expression_statement")


# Calls that are known to give back the function that they are passed. Any other may give a plain value.
FUNCTION_WRAPPERS = ("memo", "forwardRef", "useCallback", "observer", "debounce", "throttle", "memoize")


def _unwrapped(value: Node | None) -> Node | None:
    """The function in `React.memo(forwardRef(() => {}))` or `(() => {}) as Handler`; else the value itself."""
    inner = value
    while inner and inner.type not in FUNCTION_VALUES:
        callee, arguments = field(inner, "function"), field(inner, "arguments")
        if inner.type in ("parenthesized_expression", "as_expression", "satisfies_expression"):
            inner = inner.named_child(0)
        elif callee and arguments and text_of(field(callee, "property") or callee) in FUNCTION_WRAPPERS:
            inner = arguments.named_child(0) if arguments.named_child_count else None
        else:
            return value
    return inner or value


def _javascript(node: Node, kind: str) -> Definition | None:
    name = node if node.type == "export_statement" else field(node, "name", "property", "key", "left")
    value = _unwrapped(field(node, "value", "right"))
    if name is None or name.type.endswith("_pattern"):
        return None
    names: tuple[str, ...] = (text_of(name).strip("\"'"),)
    body = braced_body(field(node, "body")) or value_body(value)
    if value and value.type in (*FUNCTION_VALUES, "class"):
        kind = "class" if value.type == "class" else "method" if kind == "field" else "function"
        body = braced_body(field(value, "body"))
    found = Definition(names, kind, name, node, body, listed=parent_type(node) in ("object", "enum_body"))
    found.outer = wrapped(node, *JAVASCRIPT_WRAPPERS)
    return found if JAVASCRIPT_FORMS.get(node.type, _as_it_is)(found, value) else None


def _as_it_is(found: Definition, _value: Node | None) -> bool:
    if found.kind == "method" and found.names == ("constructor",):
        found.kind = "constructor"
    return True


def _declarator(found: Definition, _value: Node | None) -> bool:
    statement = found.node.parent
    if not statement or parent_type(statement) == "for_statement":
        return False
    outer = wrapped(statement, *JAVASCRIPT_WRAPPERS)
    if only(children(statement, "variable_declarator")):
        found.node, found.outer = statement, outer
    else:
        found.listed = True
    return found.kind != "variable" or _at_top(outer)


def _at_top(statement: Node) -> bool:
    block = statement.parent
    return block is not None and (block.type == "program" or parent_type(block) in ("module", "internal_module"))


def _assignment(found: Definition, _value: Node | None) -> bool:
    """`exports.name = function` and `Class.prototype.name = function` define things; other assignments do not."""
    parts = found.names[0].split(".")
    found.names = tuple(part for part in parts if part not in ("prototype", "this", "module", "exports")) or (
        "exports",
    )
    if found.kind == "function" and "prototype" in parts:
        found.kind = "method"
    defines = found.kind != "variable" or "exports" in parts[:2]
    plain = all(part.replace("$", "_").isidentifier() for part in parts)
    outer = found.outer or found.node
    return defines and plain and outer != found.node and parent_type(outer) in ("program", "statement_block")


def _default_export(found: Definition, value: Node | None) -> bool:
    found.names, found.name = ("default",), child(found.node, "default") or found.node
    return value is not None


def _pair(found: Definition, _value: Node | None) -> bool:
    """Of plain values, only those in an object that has a name, as in a settings file."""
    holder = wrapped(found.node, "object", "pair", "as_expression", "satisfies_expression")
    named_object = parent_type(holder) in ("variable_declarator", "export_statement", "assignment_expression")
    return found.kind != "property" or (named_object and _at_top(wrapped(holder, *OBJECT_HOLDERS)))


def _member(found: Definition, _value: Node | None) -> bool:
    holder = found.node.parent
    return holder is not None and (holder.type != "object_type" or parent_type(holder) == "type_alias_declaration")


OBJECT_HOLDERS = (
    "variable_declarator",
    "lexical_declaration",
    "variable_declaration",
    "assignment_expression",
    *JAVASCRIPT_WRAPPERS,
)
JAVASCRIPT_FORMS = {
    "variable_declarator": _declarator,
    "assignment_expression": _assignment,
    "export_statement": _default_export,
    "pair": _pair,
    "property_signature": _member,
    "method_signature": _member,
}

PYTHON = Rules(
    kinds(function="function_definition", variable="assignment", type="type_alias_statement")
    | {"class_definition": "class"},
    _python,
    frozenset({"decorator"}),
)
RUBY = Rules(
    kinds(function="method", method="singleton_method", module="module", constant="assignment") | {"class": "class"},
    _ruby,
)
PHP = Rules(
    kinds(
        function="function_definition",
        method="method_declaration",
        interface="interface_declaration",
        trait="trait_declaration",
        enum="enum_declaration",
        namespace="namespace_definition",
        constant="const_declaration enum_case",
        field="property_declaration",
    )
    | {"class_declaration": "class"},
    _php,
    frozenset({"attribute_list"}),
)
JAVASCRIPT = Rules(
    kinds(
        function="function_declaration generator_function_declaration function_signature",
        method="method_definition method_signature abstract_method_signature",
        interface="interface_declaration",
        type="type_alias_declaration",
        enum="enum_declaration",
        constant="enum_assignment",
        namespace="internal_module module",
        field="field_definition public_field_definition property_signature",
        property="pair",
        variable="variable_declarator assignment_expression export_statement",
    )
    | dict.fromkeys(("class_declaration", "abstract_class_declaration"), "class"),
    _javascript,
    frozenset({"decorator"}),
    frozenset({"enum_body"}),
)
