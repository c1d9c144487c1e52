"""Walks functions and classes."""

import inspect
import re

from tree_sitter import Node

from index.languages.facts import Definition, Expression, Op, Parameter
from index.languages.python import fixtures
from index.languages.python.annotations import annotation
from index.languages.python.builder import Builder, Frame, either
from index.languages.python.expressions import HANDLERS, call, children, named, visit
from index.languages.python.nodes import CALL, COMMENT, IDENTIFIER, STRING_NODE, parts
from index.languages.python.operations import NONE, Extra, Py

MAX_DOCSTRING = 4000

# A parameter's name, type and default.
Walked = tuple[Node, Expression, Expression]

_MODIFIERS = {"staticmethod": "static", "classmethod": "classmethod", "overload": "overload"}
_MODIFIERS |= {"setter": "accessor", "deleter": "accessor", "getter": "accessor"}
_PROPERTY = re.compile(r"property$|^reify$|^lazy_?attr|^declared_attr$", re.IGNORECASE)
_IMPLICIT_CLASS_METHODS = ("__new__", "__init_subclass__", "__class_getitem__")
_DOCUMENTED_TYPE = re.compile(
    r":(?:type (\w+)|rtype):\s*(?::\w+:)?[`~.]*([A-Za-z_][\w.]*)`*(?: or `*None`*)?\s*$", re.M
)


def block(builder: Builder, statements: list[Node]) -> None:
    if not statements:
        return
    builder.block_sizes.append(len(statements))
    builder.block_starts.append(statements[0].start_byte)
    for statement in statements:
        HANDLERS.get(statement.kind_id, children)(builder, statement)


def body(builder: Builder, definition: Definition, node: Node | None) -> list[Node]:
    """Takes the docstring, and returns the other statements."""
    statements = parts(node) if node else []
    if statements:
        first = statements[0]
        first = first.named_children[0] if first.type == "expression_statement" else first
        if first.kind_id == STRING_NODE and len(pieces := first.named_children) > 1:
            builder.mask_string(first.start_byte, first.end_byte, docstring=True)
            text = builder.between(pieces[0].end_byte, pieces[-1].start_byte)[:MAX_DOCSTRING]
            definition.docstring = (inspect.cleandoc(text.replace("\r\n", "\n")) if "\n" in text else text).strip()
            return statements[1:]
    return statements


def decorated(builder: Builder, node: Node) -> None:
    inner = node.child_by_field_name("definition")
    if inner is None:
        children(builder, node)
    elif inner.type == "class_definition":
        class_(builder, inner, node)
    else:
        function(builder, inner, node)


def _decorators(builder: Builder, whole: Node | None, number: int) -> list[str]:
    """Returns the last name of each."""
    definition = builder.facts.definitions[number]
    names, values = [], []
    for decorator in whole.named_children if whole else ():
        if decorator.type == "decorator" and (found := parts(decorator)):
            node = found[0]
            values.append(
                call(builder, node, "decorator") if node.kind_id == CALL else named(builder, node, "decorator")
            )
            definition.decorators.append(builder.one_line(node.start_byte, node.end_byte))
            names.append(definition.decorators[-1].partition("(")[0].rpartition(".")[2])
    if any(name not in _MODIFIERS for name in names) and not definition.name.startswith("test"):
        builder.note(Extra.DECORATORS, number, values)
    return names


def _last_line(builder: Builder, node: Node) -> int:
    """The grammar counts comments after the last statement as part of its block."""
    while node.child_count and node.kind_id != STRING_NODE:
        position = node.child_count - 1
        while position and (last := node.child(position)) and last.kind_id == COMMENT:
            position -= 1
        node = node.child(position) or node
    return builder.line(node.end_byte - 1)


def _finish(builder: Builder, definition: Definition, node: Node, last_of_head: Node) -> None:
    definition.signature = builder.one_line(node.start_byte, last_of_head.end_byte)
    if builder.source[builder.line_starts[definition.end_line - 1] : node.end_byte].lstrip().startswith(b"#"):
        definition.end_line = max(_last_line(builder, node), definition.line)


def type_parameters(builder: Builder, listed: Node | None, definition: Definition) -> None:
    """Opens a scope for the `[T: Bound]` of a definition."""
    if listed is None:
        return
    builder.open_scope("block", builder.within)
    for parameter in parts(listed):
        inner = parts(parameter)[0] if parameter.named_child_count else parameter
        name, *bound = parts(inner) if inner.type == "constrained_type" else [inner]
        text = builder.text(name).lstrip("*")
        definition.type_parameters.append(text)
        builder.bind(text, [Py.TYPE_VARIABLE, text, annotation(builder, bound[0]) if bound else None], 0)


def class_(builder: Builder, node: Node, whole: Node | None = None) -> None:
    name = node.child_by_field_name("name")
    if name is None:
        return
    outer, scope, within = builder.frame, builder.scope, builder.within
    number = builder.within = builder.define(name, "class", outer.definition, whole or node)
    definition = builder.facts.definitions[number]
    _decorators(builder, whole, number)
    type_parameters(builder, node.child_by_field_name("type_parameters"), definition)
    listed = node.child_by_field_name("superclasses")
    for base in parts(listed) if listed else ():
        _base(builder, definition, base)
    definition.scope = builder.open_scope("class", number)
    builder.frame = Frame(definition.scope, number, outer, "class")
    block(builder, body(builder, definition, node.child_by_field_name("body")))
    builder.frame, builder.scope, builder.within = outer, scope, within
    _finish(builder, definition, node, listed or node.child_by_field_name("type_parameters") or name)
    outer.variables.discard(definition.name)
    builder.bind(definition.name, [Op.DEFINITION, number], node.end_byte)


def _base(builder: Builder, definition: Definition, node: Node) -> None:
    text = builder.text(node)
    if node.type == "keyword_argument":
        visit(builder, node)
        if text.startswith("metaclass") and not text.endswith("ABCMeta"):
            definition.modifiers.append("metaclass")
        return
    definition.bases.append(annotation(builder, node, "inherit"))
    name, _, arguments = text.partition("[")
    name = name.rpartition(".")[2]
    if name == "Protocol":
        definition.modifiers.append("protocol")
        definition.abstract = True
    if name in ("Generic", "Protocol") and arguments:
        definition.type_parameters = re.findall(r"\w+", arguments)


def function(builder: Builder, node: Node, whole: Node | None = None) -> None:
    name = node.child_by_field_name("name")
    if name is None:
        return
    outer, scope, within = builder.frame, builder.scope, builder.within
    kind = "method" if outer.kind == "class" else "function"
    overloaded = _overloaded(builder, builder.text(name))
    number = builder.within = builder.define(name, kind, outer.definition, whole or node, overloaded)
    definition = builder.facts.definitions[number]
    if whole:
        _apply_decorators(definition, _decorators(builder, whole, number))
    if builder.source.startswith(b"async", node.start_byte):
        definition.modifiers.append("async")
    type_parameters(builder, node.child_by_field_name("type_parameters"), definition)
    listed = node.child_by_field_name("parameters")
    parameters = _parameters(builder, definition, listed) if listed else []
    if result := node.child_by_field_name("return_type"):
        definition.type = annotation(builder, result)
    statements = body(builder, definition, node.child_by_field_name("body"))
    _function_body(builder, number, parameters, statements)
    builder.frame, builder.scope, builder.within = outer, scope, within
    _finish(builder, definition, node, result or listed or name)
    if kind == "method":
        _mark_abstract(builder, definition, statements)
    if "overload" in definition.modifiers:
        _note_overload(builder, number)
    # A property's setter leaves the name to the getter.
    if "accessor" not in definition.modifiers or definition.name not in builder.facts.scopes[scope].bindings:
        outer.variables.discard(definition.name)
        builder.bind(definition.name, [Op.DEFINITION, number], node.end_byte)


def _apply_decorators(definition: Definition, names: list[str]) -> None:
    definition.modifiers += [_MODIFIERS[name] for name in names if name in _MODIFIERS]
    definition.abstract = any(name.startswith("abstract") for name in names)
    if definition.kind == "method" and ("accessor" in definition.modifiers or any(map(_PROPERTY.search, names))):
        definition.kind = "property"


def _mark_abstract(builder: Builder, method: Definition, statements: list[Node]) -> None:
    owner = builder.facts.definitions[method.parent]
    owner.abstract = owner.abstract or method.abstract
    if len(statements) > 1:
        return
    only = builder.source[statements[0].start_byte : statements[0].end_byte] if statements else b""
    if "protocol" in owner.modifiers and (not statements or only in (b"...", b"pass")):
        method.abstract = True
    elif only.startswith(b"raise ") or not statements:
        method.modifiers.append("unimplemented")


def _overloaded(builder: Builder, name: str) -> int:
    """The overloads of a function and its implementation are one definition."""
    if Extra.OVERLOADS in builder.facts.extra:
        for binding in builder.facts.scopes[builder.scope].bindings.get(name, [])[-1:]:
            match binding.value:
                case [Op.DEFINITION, int(number)] if "overload" in builder.facts.definitions[number].modifiers:
                    return number
    return 0


def _note_overload(builder: Builder, number: int) -> None:
    definition = builder.facts.definitions[number]
    listed = definition.parameters[definition.kind == "method" and "static" not in definition.modifiers :]
    fixed = [parameter for parameter in listed if parameter.kind not in ("rest", "keywords")]
    overload = [
        [parameter.name for parameter in fixed if parameter.default is None],
        [parameter.name for parameter in fixed if parameter.kind != "keyword"],
        [parameter.name for parameter in fixed] if len(fixed) == len(listed) else None,
        definition.type,
    ]
    builder.note(Extra.OVERLOADS, number, [*builder.facts.extra.get(Extra.OVERLOADS, {}).get(number, []), overload])


def _parameters(builder: Builder, definition: Definition, listed: Node) -> list[Walked]:
    found: list[Walked] = []
    kind = "either"
    for node in listed.named_children:
        if node.kind_id == IDENTIFIER:
            definition.parameters.append(Parameter(builder.text(node), kind))
            found.append((node, None, None))
        elif node.type == "positional_separator":
            for earlier in definition.parameters:
                earlier.kind = "positional"
        elif node.type == "keyword_separator":
            kind = "keyword"
        elif node.named_child_count and not node.is_error:
            name = node.named_children[0] if "splat" not in node.type else node
            own_kind = {"list_splat_pattern": "rest", "dictionary_splat_pattern": "keywords"}.get(name.type, kind)
            kind = "keyword" if own_kind == "rest" else kind
            name = name.named_children[0] if name.named_child_count else name
            typed, default = node.child_by_field_name("type"), node.child_by_field_name("value")
            found.append((name, annotation(builder, typed), visit(builder, default)))
            texts = (builder.one_line(part.start_byte, part.end_byte) if part else None for part in (default, typed))
            definition.parameters.append(Parameter(builder.text(name), own_kind, *texts))
    return found


def _documented_types(builder: Builder, definition: Definition) -> dict[str, Expression]:
    """From Sphinx's `:type name:` and, under "", `:rtype:`."""
    return {
        name: [Op.NAME, builder.scope, written.rpartition(".")[2], 0]
        for name, written in _DOCUMENTED_TYPE.findall(definition.docstring)
    }


def _ask_for_fixtures(builder: Builder, definition: Definition, parameters: list[Walked]) -> dict[str, int]:
    requested = fixtures.requested(definition, builder.facts.definitions[definition.parent])
    return {
        name: builder.refer(name, "fixture", node.start_byte)
        for node, _, _ in parameters
        if (name := builder.text(node)) in requested
    }


def _function_body(builder: Builder, number: int, parameters: list[Walked], statements: list[Node]) -> None:
    definition, outer = builder.facts.definitions[number], builder.frame
    asked = _ask_for_fixtures(builder, definition, parameters) if len(parameters) > (outer.kind == "class") else {}
    if definition.decorators and (offered := fixtures.fixture_name(definition)):
        builder.note(Extra.FIXTURES, number, offered)
    definition.scope = builder.open_scope("function", number)
    frame = builder.frame = Frame(definition.scope, number, outer, "function")
    documented = _documented_types(builder, definition) if "type" in definition.docstring else {}
    # A decorator may pass it anything.
    wrapped = not _MODIFIERS.keys() >= set(definition.decorators)
    for position, (parameter, (_, declared, default)) in enumerate(zip(definition.parameters, parameters, strict=True)):
        name = parameter.name
        declared = documented.get(name) if declared is None else declared
        value: Expression = None if declared is None else [Op.INSTANCE, declared]
        if name == frame.self_name:
            frame.self_name = ""
        if parameter.kind in ("rest", "keywords"):
            value = [Op.BUILTIN, "list", value] if parameter.kind == "rest" else [Op.BUILTIN, "dict", None, value]
        elif not position and outer.kind == "class" and "static" not in definition.modifiers:
            of_class = "classmethod" in definition.modifiers or definition.name in _IMPLICIT_CLASS_METHODS
            value = [Py.CLASS if of_class else Op.SELF, outer.definition]
            frame.self_name, frame.class_name = ("", name) if of_class else (name, "")
        elif name in asked:
            value = (
                [Py.FIXTURE, asked[name]] if declared is None else [Py.DECLARED, declared, [Py.FIXTURE, asked[name]]]
            )
        elif declared is None and not wrapped:
            value = [Py.PARAMETER, number, position, default]
        builder.bind_local(name, value, 0)
        if declared is not None and parameter.kind not in ("rest", "keywords"):
            frame.declared[name] = declared
    block(builder, statements)
    if frame.yielded:
        definition.modifiers.append("generator")
        definition.value = [Op.BUILTIN, "Iterator", either(frame.yielded)]
    else:
        definition.value = either(frame.returned) if frame.returned else NONE
    if "" in documented:
        definition.value = [Py.DECLARED, documented[""], definition.value]
