"""Scopes of Go, Rust, Java, Kotlin, C#, C and C++."""

import re

from tree_sitter import Node

from patchdiff.syntax.grammars import COMMENTS
from patchdiff.syntax.scopes.model import Body
from patchdiff.syntax.scopes.rules import (
    Definition,
    Rules,
    braced_body,
    child,
    children,
    field,
    kinds,
    named,
    only,
    parent_type,
    text_of,
    value_body,
    wrapped,
)


def _type_name(node: Node | None) -> str:
    """`Stack` for `*Stack[T]`, `&'a mut Stack<T>` and `crate::Stack`."""
    written = re.sub(r"'\w+|\b(?:mut|dyn|const)\b", "", text_of(node)) if node else ""
    words = re.findall(r"\w+", re.split(r"(?<=\w)[<\[]", written)[0])
    return words[-1] if words else "".join(written.split())


def _go(node: Node, kind: str) -> Definition | None:
    name, held = only([found for found in node.children_by_field_name("name") if found.is_named]), field(node, "type")
    found = named(node, kind, name) if name else None
    if not found or (
        kind == "field" and parent_type(wrapped(node, "field_declaration_list", "struct_type")) != "type_spec"
    ):
        return None
    if receiver := child(field(node, "receiver"), "parameter_declaration"):
        found.names = (_type_name(field(receiver, "type")), *found.names)
    if kind == "type" and held and held.type in ("struct_type", "interface_type"):
        found.kind, opener = held.type.removesuffix("_type"), child(held, "{")
        found.body = braced_body(child(held, "field_declaration_list"))
        if opener:
            found.body = Body(opener.end_byte, held.end_byte - 1, "enclosed")
    if literal := child(field(node, "value"), "func_literal"):
        found.body = braced_body(field(literal, "body"))
    if kind in ("type", "constant", "variable"):
        statement = wrapped(node, "var_spec_list", "var_declaration", "const_declaration", "type_declaration")
        if child(statement, "(", "var_spec_list"):
            found.implied = statement.children[0].type
        else:
            found.node = statement
    return found


def _rust(node: Node, kind: str) -> Definition | None:
    found = named(node, kind, field(node, "type") if kind == "impl" else None)
    if found and kind == "impl":
        found.names = (_type_name(found.name),)
    if found:
        found.listed = kind in ("field", "variant")
    return found


def _java(node: Node, kind: str) -> Definition | None:
    if kind == "field":
        declarator = only(children(node, "variable_declarator"))
        return named(node, kind, field(declarator, "name"), value_body(field(declarator, "value")))
    found = named(node, kind)
    if found:
        found.listed = node.type == "enum_constant"
    return found


def _csharp(node: Node, kind: str) -> Definition | None:
    if kind == "field":
        declarator = only(children(child(node, "variable_declaration"), "variable_declarator"))
        value = declarator.children[-1] if declarator and child(declarator, "=") else None
        return named(node, kind, field(declarator, "name"), value_body(value))
    name = field(node, "name", "operator") or child(node, "this") or field(node, "type")
    found = named(node, kind, name, braced_body(field(node, "body", "accessors", "value")))
    if found:
        prefix = "~" if node.type == "destructor_declaration" else "operator" if "operator" in node.type else ""
        prefix += " " if node.type == "conversion_operator_declaration" else ""
        found.names = tuple((prefix + found.names[0]).split("."))
        found.listed = node.type == "enum_member_declaration"
    return found


KOTLIN_UNNAMED = {
    "companion_object": "Companion",
    "secondary_constructor": "constructor",
    "anonymous_initializer": "init",
}


def _kotlin(node: Node, kind: str) -> Definition | None:
    name = child(child(node, "variable_declaration") or node, "simple_identifier", "type_identifier")
    if kind == "variable" and parent_type(node) not in ("source_file", "class_body", "enum_class_body"):
        return None
    if not name and node.type not in KOTLIN_UNNAMED:
        return None
    body = braced_body(child(node, "function_body", "class_body", "enum_class_body"))
    if opener := child(node, "{"):
        body = Body(opener.end_byte, node.end_byte - 1, "enclosed")
    elif equals := child(node, "="):
        body = value_body(equals.next_named_sibling)
    keyword = child(node, "interface", "enum")
    names = (text_of(name).strip("`") if name else KOTLIN_UNNAMED[node.type],)
    found = Definition(names, keyword.type if keyword else kind, name or node, node, body)
    found.listed = node.type == "enum_entry"
    # Accessors on lines of their own are the property's siblings.
    following = node.next_named_sibling if kind == "variable" else None
    while following and following.type in ("getter", "setter", *COMMENTS):
        found.end = found.end if following.type in COMMENTS else following.end_byte
        following = following.next_named_sibling
    return found


C_HOLDERS = ("translation_unit", "declaration_list", "field_declaration_list", "linkage_specification")


def _c(node: Node, kind: str) -> Definition | None:
    outer = wrapped(node, "template_declaration", "friend_declaration", "linkage_specification")
    if node.type in ("function_definition", "declaration", "field_declaration", "type_definition"):
        found = _c_declared(node, kind)
    elif node.type.endswith("_specifier"):
        if parent_type(node) in ("declaration", "field_declaration") and node.parent:
            outer = node.parent
        # The scope of `typedef struct a {...} b;` is the typedef.
        is_part = parent_type(node) == "type_definition" or (outer != node and field(outer, "declarator"))
        found = named(node, kind) if field(node, "body") and not is_part else None
    else:
        found = named(node, kind)
    if not found:
        return None
    holder = parent_type(outer)
    if kind in ("variable", "field") and holder not in C_HOLDERS and not holder.startswith("preproc"):
        return None
    found.names, found.outer, found.listed = _c_names(found.names[0]), outer, node.type == "enumerator"
    return found


def _c_declared(node: Node, kind: str) -> Definition | None:
    declarator, is_function = only(node.children_by_field_name("declarator")), False
    value = field(declarator, "value") or field(node, "default_value")
    while declarator and declarator.type.endswith("declarator"):
        # In `int (*name)(void)` the declarator nearest to the name is the pointer's.
        if declarator.type in ("function_declarator", "pointer_declarator", "array_declarator"):
            is_function = declarator.type == "function_declarator"
        declarator = field(declarator, "declarator") or next(reversed(declarator.named_children), None)
    if declarator is None:
        return None
    if kind in ("variable", "field") and (is_function or declarator.type == "operator_cast"):
        kind = "declaration"
    return named(node, kind, declarator, value_body(value) or braced_body(field(field(node, "type"), "body")))


def _c_names(written: str) -> tuple[str, ...]:
    owner, *operator = re.split(r"\b(?=operator\b)", written, maxsplit=1)
    count = 1
    while count:
        owner, count = re.subn(r"<[^<>]*>", "", owner)
    names = [part.strip() for part in owner.split("::") if part.strip()]
    for name in operator:
        names.append(re.sub(r" (?=\W)", "", " ".join(re.split(r"(?<=[\w*&>])\s*\((?<!operator\()", name)[0].split())))
    return tuple(names) or (written,)


GO = Rules(
    kinds(
        function="function_declaration",
        method="method_declaration method_elem",
        type="type_spec type_alias",
        constant="const_spec",
        variable="var_spec",
        field="field_declaration",
    ),
    _go,
)
RUST = Rules(
    kinds(
        function="function_item function_signature_item",
        struct="struct_item union_item",
        enum="enum_item",
        variant="enum_variant",
        field="field_declaration",
        trait="trait_item",
        impl="impl_item",
        module="mod_item",
        type="type_item associated_type",
        constant="const_item",
        variable="static_item",
        macro="macro_definition",
    ),
    _rust,
    frozenset({"attribute_item"}),
)
JAVA = Rules(
    kinds(
        method="method_declaration annotation_type_element_declaration",
        constructor="constructor_declaration compact_constructor_declaration",
        interface="interface_declaration annotation_type_declaration",
        enum="enum_declaration",
        constant="enum_constant",
        field="field_declaration constant_declaration",
    )
    | dict.fromkeys(("class_declaration", "record_declaration"), "class"),
    _java,
    frozenset({"annotation", "marker_annotation"}),
)
CSHARP = Rules(
    kinds(
        function="local_function_statement",
        method="method_declaration destructor_declaration operator_declaration conversion_operator_declaration",
        constructor="constructor_declaration",
        interface="interface_declaration",
        struct="struct_declaration",
        enum="enum_declaration",
        constant="enum_member_declaration",
        namespace="namespace_declaration",
        property="property_declaration indexer_declaration event_declaration",
        field="field_declaration event_field_declaration",
        type="delegate_declaration",
    )
    | dict.fromkeys(("class_declaration", "record_declaration"), "class"),
    _csharp,
    frozenset({"attribute_list"}),
)
KOTLIN = Rules(
    kinds(
        function="function_declaration anonymous_initializer",
        constructor="secondary_constructor",
        object="object_declaration companion_object",
        variable="property_declaration",
        constant="enum_entry",
        type="type_alias",
    )
    | {"class_declaration": "class"},
    _kotlin,
    frozenset({"annotation"}),
)
C = Rules(
    kinds(
        function="function_definition",
        variable="declaration",
        field="field_declaration",
        struct="struct_specifier union_specifier",
        enum="enum_specifier",
        constant="enumerator",
        type="type_definition alias_declaration concept_definition",
        namespace="namespace_definition",
        macro="preproc_def preproc_function_def",
    )
    | {"class_specifier": "class"},
    _c,
    frozenset({"attribute_declaration"}),
)
