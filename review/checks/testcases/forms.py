"""What an assertion says, apart from how it is spelled: through a module, in unittest's words, or as a table."""

import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from review.checks.nodes import ancestors, arguments_of, descendants, field_text, parts_of, text_of, tokens_of
from review.checks.testcases.model import Assertion, Case

Tokens = tuple[str, ...]
# What each name stands for in one row of a table.
Cells = dict[Tokens, Tokens]

# The plain `assert` that says the same as each of unittest's methods.
UNITTEST = {
    "assertEqual": "$ == $",
    "assertNotEqual": "$ != $",
    "assertTrue": "$",
    "assertFalse": "not $",
    "assertIs": "$ is $",
    "assertIsNot": "$ is not $",
    "assertIsNone": "$ is None",
    "assertIsNotNone": "$ is not None",
    "assertIn": "$ in $",
    "assertNotIn": "$ not in $",
    "assertIsInstance": "isinstance ( $ $ )",
    "assertGreater": "$ > $",
    "assertGreaterEqual": "$ >= $",
    "assertLess": "$ < $",
    "assertLessEqual": "$ <= $",
    "assertRaises": "raises $",
    "raises": "raises $",
}
ROWS = ("tuple", "list", "array")


def forms_of(case: Case, assertion: Assertion, modules: Collection[str]) -> list[Tokens]:
    """One for each row of the tables that feed the assertion, or else its only one. `modules` are imported names."""
    own = _plain(assertion)
    filled = [_filled(own, cells) for row in case.body.assertions if row.is_row and (cells := _cells(row, assertion))]
    return [_unqualified(form, modules) for form in [form for form in filled if form != own] or [own]]


def _plain(assertion: Assertion) -> Tokens:
    operands = [tokens_of(part) for part in assertion.parts]
    pattern = UNITTEST.get(operands[0][-1], "") if assertion.node.type == "call" else ""
    if not pattern or pattern.count("$") != len(operands) - 1:
        return tuple(token for operand in operands for token in operand)
    waiting = iter(operands[1:])
    return tuple(token for word in pattern.split() for token in (next(waiting) if word == "$" else (word,)))


def _unqualified(tokens: Tokens, modules: Collection[str]) -> Tokens:
    kept: list[str] = []
    for token in tokens:
        if token == "." and kept and kept[-1] in modules and kept[-2:-1] != ["."]:
            kept.pop()
        else:
            kept.append(token)
    return tuple(kept)


def _filled(tokens: Tokens, cells: Cells) -> Tokens:
    filled: list[str] = []
    at = 0
    while at < len(tokens):
        name = next((name for name in cells if tokens[at : at + len(name)] == name), ())
        # An attribute or a keyword may be called like a column.
        if name and filled[-1:] != ["."] and tokens[at + len(name) : at + len(name) + 1] != ("=",):
            filled += cells[name]
            at += len(name)
        else:
            filled.append(tokens[at])
            at += 1
    return tuple(filled)


def _cells(row: Assertion, assertion: Assertion) -> Cells:
    """Empty unless the row's table runs the assertion."""
    table = row.node.parent
    if assertion.is_row or not table or not table.parent:
        return {}
    if table.parent.type == "composite_literal":
        return _go_cells(row.node, table.parent, assertion.node)
    if table.parent.type == "for_statement":
        is_inside = table.parent in ancestors(assertion.node)
        return _by_position(re.findall(r"\w+", field_text(table.parent, "left")), row.node) if is_inside else {}
    call = table.parent.parent
    if call and table.parent.type == "argument_list" and field_text(call, "function").endswith(".parametrize"):
        return _by_position(re.findall(r"\w+", text_of(arguments_of(call)[0])), row.node)
    if call and call.parent and table.parent.type == "arguments":
        return _each_cells(row.node, call.parent)
    return {}


def _by_position(names: list[str], row: Node) -> Cells:
    if row.type == "call" and field_text(row, "function").endswith("param"):
        if re.search(r"\bmarks\s*=", text_of(row)):
            return {}
        cells = [one for one in arguments_of(row) if one.type != "keyword_argument"]
    else:
        cells = parts_of(row) if row.type in ROWS and (len(names) > 1 or row.type == "array") else [row]
    return {(name,): tokens_of(cell) for name, cell in zip(names, cells, strict=False)}


def _each_cells(row: Node, test: Node) -> Cells:
    """Of `it.each(table)(title, (a, b) => ...)`, or with objects for rows."""
    lists = (field_text(one, "parameters") or field_text(one, "parameter") for one in arguments_of(test))
    names = re.findall(r"[\w$]+", re.sub(r":[^,]*", "", next(filter(None, lists), "")))
    if row.type != "object":
        return _by_position(names, row)
    pairs = [(field_text(pair, "key"), pair.child_by_field_name("value")) for pair in parts_of(row)]
    return {(key,) if key in names else (*names[:1], ".", key): tokens_of(value) for key, value in pairs if value}


def _go_cells(row: Node, table: Node, assertion: Node) -> Cells:
    holder = table.parent and table.parent.parent
    name = field_text(holder, "left") or field_text(holder, "name") if holder else ""
    for clause in _range_clauses(assertion):
        if clause.child_by_field_name("right") == table or field_text(clause, "right") == name:
            variable = field_text(clause, "left").rpartition(",")[2].strip()
            return {(variable, ".", column): tokens_of(cell) for column, cell in _go_columns(row, table)}
    return {}


def _range_clauses(node: Node) -> Iterator[Node]:
    for outer in ancestors(node):
        yield from (part for part in parts_of(outer) if part.type == "range_clause")


def _go_columns(row: Node, table: Node) -> Iterator[tuple[str, Node]]:
    declared = table.child_by_field_name("type")
    fields = (node for node in (descendants(declared) if declared else ()) if node.type == "field_identifier")
    while row.type in ("keyed_element", "literal_element"):
        row = parts_of(row)[-1]
    for cell in parts_of(row):
        if cell.type == "keyed_element":
            yield text_of(parts_of(cell)[0]), parts_of(cell)[-1]
        elif field := next(fields, None):
            yield text_of(field), cell
