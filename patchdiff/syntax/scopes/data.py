"""Scopes of JSON, YAML and TOML keys, and of Markdown headings."""

import json
from contextlib import suppress

from tree_sitter import Node

from patchdiff.syntax.markdown import headings
from patchdiff.syntax.scopes.model import Body, Scope, line_end
from patchdiff.syntax.scopes.rules import (
    Definition,
    Rules,
    child,
    end_without_comments,
    field,
    kinds,
    parent_type,
    text_of,
    value_body,
)

# A list's members have no names of their own: the outline numbers them from 0.
NUMBERED = ("",)


def _key(node: Node) -> str:
    written = text_of(node)
    if written.startswith('"'):
        with suppress(ValueError):
            return str(json.loads(written).encode(errors="replace").decode())
    return written[1:-1] if written[:1] in "\"'" else written


def _json(node: Node, kind: str) -> Definition | None:
    if kind == "item":
        in_list = parent_type(node) == "array"
        return Definition(NUMBERED, kind, node, node, value_body(node), listed=True) if in_list else None
    key = field(node, "key")
    return Definition((_key(key),), kind, key, node, value_body(field(node, "value")), listed=True) if key else None


def _yaml(node: Node, kind: str) -> Definition | None:
    key, mark = field(node, "key"), child(node, ":", "-")
    if node.type == "flow_mapping":
        item = node.parent
        in_list = item and parent_type(item) == "flow_sequence"
        return Definition(NUMBERED, kind, node, item, value_body(item), listed=True) if item and in_list else None
    if not mark or (kind == "key" and not key):
        return None
    found = Definition((_key(key),) if key else NUMBERED, kind, key or node, node, end=end_without_comments(node))
    found.listed = node.type == "flow_pair"
    found.body = value_body(field(node, "value")) if found.listed else Body(mark.end_byte, node.end_byte, "lines")
    return found


def _toml_names(key: Node) -> tuple[str, ...]:
    if key.type != "dotted_key":
        return (_key(key),)
    return tuple(name for part in key.named_children for name in _toml_names(part))


def _toml(node: Node, kind: str) -> Definition | None:
    if kind == "item":
        return _json(node, kind)
    key, mark = node.named_child(0), child(node, "=", "]", "]]")
    if not key or not mark:
        return None
    body = Body(mark.end_byte, node.end_byte, "lines") if kind == "table" else value_body(mark.next_named_sibling)
    listed = parent_type(node) == "inline_table"
    return Definition(_toml_names(key), kind, key, node, body, end=end_without_comments(node), listed=listed)


JSON = Rules(kinds(key="pair", item="object array"), _json)
YAML = Rules(kinds(key="block_mapping_pair flow_pair", item="block_sequence_item flow_mapping"), _yaml)
TOML = Rules(kinds(key="pair", table="table table_array_element", item="inline_table"), _toml)


def markdown_scopes(text: str) -> list[Scope]:
    """A heading's scope runs to the next heading of its level or above."""
    found = headings(text)
    ends, names = [len(text)] * len(found), []
    enclosing: list[int] = []
    for index, heading in enumerate(found):
        while enclosing and found[enclosing[-1]].level >= heading.level:
            ends[enclosing.pop()] = heading.start
        enclosing.append(index)
        names.append(tuple(found[outer].title for outer in enclosing))
    scopes = []
    for heading, titles, limit in zip(found, names, ends, strict=True):
        start = heading.start
        end = line_end(text, start + len(text[start:limit].rstrip()))
        body = Body(heading.end, end, "lines")
        scopes.append(Scope(titles, "heading", start, start, start, start, end, end, start, body))
    return scopes
