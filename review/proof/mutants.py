"""Small faults to put into Python, TypeScript, JavaScript and Go. Pure.

A good mutant gives a wrong value and does not crash, since a test that asserts nothing notices a crash too.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from tree_sitter import Node

from review.proof.statements import ECOSYSTEMS, is_statement, syntax_of

# The most telling first. "value" tends to crash, so it is used only on a line that has nothing else.
KINDS = ("arithmetic", "condition", "number", "statement", "logic", "call", "boundary", "text", "value")


def _swaps(pairs: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in pairs.split(","))


OPERATORS = {
    "arithmetic": _swaps("+:-,-:+,*:+,/:*,//:*,%:*,**:*,<<:>>,>>:<<,&:|,+=:-=,-=:+=,*=:+=,/=:*=,//=:*="),
    "condition": _swaps("==:!=,!=:==,===:!==,!==:===,<:>=,<=:>,>:<=,>=:<,is:is not,is not:is,in:not in,not in:in"),
    "logic": _swaps("and:or,or:and,&&:||,||:&&,??:&&"),
    "boundary": _swaps("<:<=,<=:<,>:>=,>=:>"),
}
WORDS = _swaps("True:False,False:True,true:false,false:true")
OPPOSITE_CALLS = _swaps(
    "min:max,max:min,any:all,all:any,sum:max,sorted:list,reversed:list,abs:-abs,floor:ceil,ceil:floor,some:every,"
    "every:some,lower:upper,upper:lower,title:lower,strip:lstrip,lstrip:rstrip,rstrip:lstrip,startswith:endswith,"
    "endswith:startswith,toLowerCase:toUpperCase,toUpperCase:toLowerCase,trim:trimStart,startsWith:endsWith,"
    "endsWith:startsWith,Min:Max,Max:Min,Floor:Ceil,Ceil:Floor,ToLower:ToUpper,ToUpper:ToLower,HasPrefix:HasSuffix,"
    "HasSuffix:HasPrefix"
)
BINARY = ("binary_operator", "boolean_operator", "comparison_operator", "binary_expression")
ASSIGNING = ("augmented_assignment", "augmented_assignment_expression", "assignment_statement")
BRANCHES = ("if_statement", "elif_clause", "while_statement", "ternary_expression")
NUMBERS = ("integer", "float", "number", "int_literal", "float_literal")
TEXTS = ("string", "template_string", "interpreted_string_literal")
SEQUENCES = (*TEXTS, "concatenated_string", "raw_string_literal", "list", "tuple", "list_comprehension")
CALLS = ("call", "call_expression")
# Nothing inside these is behaviour that a test should pin.
INERT = re.compile(r"import_|(future_import|assert)_statement|type$|type_(ann|alias|arg|param)|interface_decl|comment")
LOGGING = re.compile(
    rb"(\w+\.)*_?(log|logger|logging|slog|console|warnings)\.(debug|info|warn|error|exception|critical|trace|log|print)"
    rb"\w*$|(require|import|TypeVar|(\w+\.)?getLogger)$",
    re.IGNORECASE,
)
ERRORS = re.compile(rb"(errors\.New|fmt\.Errorf|panic)$")
GUARDS = re.compile(rb"(\w+\.)?TYPE_CHECKING$|__name__ ==")
GO_ZEROS = {"string": '""', "error": "nil", "int": "0", "int64": "0", "float64": "0"}


class Mutant(NamedTuple):
    path: str
    line: int
    kind: str
    # Offsets in the file's bytes, and what takes their place.
    start: int
    end: int
    replacement: bytes


class _Edit(NamedTuple):
    kind: str
    node: Node
    replacement: bytes


def mutated(content: bytes, mutant: Mutant) -> bytes:
    return content[: mutant.start] + mutant.replacement + content[mutant.end :]


def mutants_of(path: str, content: bytes, lines: Collection[int] | None = None) -> list[Mutant]:
    """Those that start on `lines`, or anywhere. Each parses, but in a typed language it may not compile."""
    if not (syntax := syntax_of(path, content)):
        return []
    ecosystem, found = ECOSYSTEMS[syntax[0]], []
    for node in _live_nodes(syntax[1], None if lines is None else sorted(lines)):
        for kind, place, replacement in _edits(node, ecosystem):
            if lines is None or place.start_point.row + 1 in lines:
                found.append(Mutant(path, place.start_point.row + 1, kind, *place.byte_range, replacement))
    telling = {mutant.line for mutant in found if mutant.kind != "value"}
    return [mutant for mutant in dict.fromkeys(found) if mutant.kind != "value" or mutant.line not in telling]


def spread(mutants: Iterable[Mutant]) -> list[Mutant]:
    """An order in which any first few are a fair sample: no line has a second before each has one."""
    by_line: dict[tuple[str, int], list[Mutant]] = {}
    for mutant in mutants:
        by_line.setdefault((mutant.path, mutant.line), []).append(mutant)
    # Reversed bits visit the middle, then the quarters, and so on.
    places = sorted(enumerate(sorted(by_line)), key=lambda pair: f"{pair[0]:032b}"[::-1])
    rounds = zip_longest(*(_varied(by_line[place]) for _, place in places))
    return [mutant for each in rounds for mutant in each if mutant]


def _varied(mutants: list[Mutant]) -> list[Mutant]:
    seen, ranks = Counter[str](), {}
    for mutant in mutants:
        ranks[mutant] = (seen[mutant.kind], KINDS.index(mutant.kind))
        seen[mutant.kind] += 1
    return sorted(mutants, key=ranks.__getitem__)


def _text(node: Node | None) -> bytes:
    return (node.text or b"") if node else b""


def _field(node: Node, name: str) -> bytes:
    return _text(node.child_by_field_name(name))


def _live_nodes(root: Node, lines: list[int] | None) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        first, last = node.start_point.row + 1, node.end_point.row + 1
        if (lines is not None and bisect_left(lines, first) == bisect_right(lines, last)) or _is_inert(node):
            continue
        yield node
        # The wording of an error is left alone.
        is_error = node.type in CALLS and ERRORS.match(_field(node, "function"))
        if not (is_error or node.type in ("raise_statement", "throw_statement")):
            waiting += reversed(node.named_children)


def _is_inert(node: Node) -> bool:
    if node.type in (*TEXTS, "concatenated_string"):
        return is_statement(node)
    if node.type == "expression_statement" and node.named_children:
        return node.named_children[0].type in TEXTS or _is_inert(node.named_children[0])
    if node.type in CALLS:
        return bool(LOGGING.match(_field(node, "function")))
    if node.type == "if_statement":
        return bool(GUARDS.match(_field(node, "condition")))
    if node.type in ("assignment", "augmented_assignment"):
        return _field(node, "left") in (b"__all__", b"__slots__")
    return node.is_error or bool(INERT.match(node.type))


def _edits(node: Node, ecosystem: str) -> Iterator[_Edit]:
    if node.type in BINARY or node.type in ASSIGNING:
        yield from _operators(node, ecosystem)
    elif node.type in CALLS:
        yield from _opposite_call(node, ecosystem)
    elif node.type in NUMBERS and re.fullmatch(rb"(0|[1-9][\d_]{0,30})(\.\d+)?", _text(node)):
        whole, point, fraction = _text(node).partition(b".")
        yield _Edit("number", node, b"%d" % (int(whole.replace(b"_", b"")) + 1) + point + fraction)
    elif node.type in ("true", "false") and _text(node).decode() in WORDS:
        yield _Edit("logic", node, WORDS[_text(node).decode()].encode())
    elif node.type in TEXTS and not _is_key(node) and (closing := re.search(rb"('''|\"\"\"|['\"`])$", _text(node))):
        yield _Edit("text", node, _text(node)[: closing.start()] + b"XX" + closing[0])
    elif node.type == "not_operator" or (node.type == "unary_expression" and _field(node, "operator") == b"!"):
        yield _Edit("condition", node, _text(node.named_children[-1]))
    yield from _negation(node, ecosystem)
    yield from _removal(node, ecosystem)
    yield from _emptying(node, ecosystem)


def _operators(node: Node, ecosystem: str) -> Iterator[_Edit]:
    joins = any(operand.type in SEQUENCES for operand in node.named_children)
    for operator in (child for child in node.children if not child.is_named):
        for kind, swaps in OPERATORS.items():
            is_foreign = operator.type == "in" and ecosystem != "python"
            if operator.type in swaps and not (joins and kind == "arithmetic") and not is_foreign:
                yield _Edit(kind, operator, swaps[operator.type].encode())


def _opposite_call(node: Node, ecosystem: str) -> Iterator[_Edit]:
    name = called = node.child_by_field_name("function")
    if called and called.type != "identifier":
        name = called.named_children[-1] if called.named_children else None
    opposite = OPPOSITE_CALLS.get(_text(name).decode(errors="replace"))
    is_builtin = opposite in ("list", "-abs") or _text(name) == b"sum"
    if name and opposite and (not is_builtin or (ecosystem == "python" and name == called)):
        yield _Edit("call", name, opposite.encode())


def _is_key(node: Node) -> bool:
    """A wrong key only crashes."""
    parent = node.parent
    return bool(parent and node in [parent.child_by_field_name(name) for name in ("subscript", "index", "source")])


def _negation(node: Node, ecosystem: str) -> Iterator[_Edit]:
    if node.type == "conditional_expression":
        condition = next(iter([child for child in node.named_children if child.type != "comment"][1:]), None)
    elif node.type == "if_clause":
        condition = node.named_children[0]
    else:
        condition = node.child_by_field_name("condition") if node.type in BRANCHES else None
    while condition and condition.type == "parenthesized_expression" and condition.named_child_count == 1:
        condition = condition.named_children[0]
    # The others have an operator of their own to turn round.
    if condition and condition.type not in (*BINARY, "not_operator", "unary_expression", "true", "false"):
        yield _Edit("condition", condition, (b"not (%b)" if ecosystem == "python" else b"!(%b)") % _text(condition))


def _removal(node: Node, ecosystem: str) -> Iterator[_Edit]:
    is_branch = ecosystem == "node" and node.parent and node == node.parent.child_by_field_name("consequence")
    if not (is_statement(node) or (is_branch and node.type.endswith("_statement"))):
        return
    inner = node.named_children[0] if node.type == "expression_statement" and node.named_children else node
    if inner.type in ("await", "await_expression"):
        inner = inner.named_children[0]
    target = inner.child_by_field_name("left") if inner.type.startswith("assignment") else None
    has_effect = (
        inner.type in CALLS or inner.type in ASSIGNING or inner.type.startswith(("raise_", "throw_", "delete_"))
    )
    has_effect |= inner.type in ("update_expression", "inc_statement", "dec_statement", "defer_statement")
    has_effect |= inner.type in ("break_statement", "continue_statement")
    # Without its assignment a plain name would only be undefined.
    has_effect |= bool(target and target.type.startswith(("attribute", "subscript", "member_")))
    if has_effect:
        # Go refuses variables and imports that are never used.
        nothing = {"python": b"pass", "node": b"{}", "go": b"if false { %b }" % _text(node)}[ecosystem]
        yield _Edit("statement", node, nothing)


def _emptying(node: Node, ecosystem: str) -> Iterator[_Edit]:
    if node.type == "return_statement":
        value = node.named_children[0] if node.named_children else None
    else:
        name = {"assignment": "right", "variable_declarator": "value", "arrow_function": "body"}.get(node.type)
        value = node.child_by_field_name(name) if name else None
    if not value or value.type in ("statement_block", "arrow_function", "comment") or _is_inert(value):
        return
    if ecosystem == "go":
        yield from _zero_returned(node, value)
    elif _text(value) not in (b"None", b"null", b"undefined"):
        yield _Edit("value", value, b"None" if ecosystem == "python" else b"undefined")


def _zero_returned(statement: Node, value: Node) -> Iterator[_Edit]:
    function: Node | None = statement
    while function and function.type not in ("function_declaration", "method_declaration", "func_literal"):
        function = function.parent
    result = _field(function, "result").decode(errors="replace") if function else ""
    zero = "nil" if result.startswith(("*", "[]", "map[")) else GO_ZEROS.get(result)
    if result == "bool":
        yield _Edit("value", value, b"!(%b)" % _text(value))
    elif zero and _text(value) not in (zero.encode(), b"nil"):
        yield _Edit("value", statement, b"_ = %b; return %b" % (_text(value), zero.encode()))
