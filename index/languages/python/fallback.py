"""The names that a module's own `__getattr__` supplies, where it spells them out, as deprecation shims do."""

import ast

from tree_sitter import Node

from index.languages.facts import Facts
from index.languages.python.operations import Extra


def may_supply(facts: Facts, name: str) -> bool:
    return "__getattr__" in facts.scopes[0].bindings and name in facts.extra.get(Extra.SUPPLIED, [name])


def supplied_names(module: Node) -> list[str] | None:
    """None if it may supply any name."""
    functions = [
        node
        for node in module.children
        if node.type == "function_definition" and (node.text or b"").startswith(b"def __getattr__(")
    ]
    try:
        function = ast.parse(functions[-1].text or b"").body[0] if functions else None
    except (SyntaxError, ValueError, RecursionError):
        return None
    if not isinstance(function, ast.FunctionDef) or len(function.args.args) != 1:
        return None
    parameter = function.args.args[0].arg
    is_rebound = any(
        isinstance(node, ast.Name) and node.id == parameter and isinstance(node.ctx, ast.Store)
        for node in ast.walk(function)
    )
    return None if is_rebound else _supplied(function.body, parameter)


def _supplied(body: list[ast.stmt], parameter: str) -> list[str] | None:
    """Every way out but `raise` must lie under a test for literal names."""
    names: list[str] = []
    waiting = body[::-1]
    while waiting:
        statement = waiting.pop()
        if isinstance(statement, ast.Raise):
            return names
        if isinstance(statement, ast.If) and (tested := _tested(statement.test, parameter)):
            names += tested
            waiting += statement.orelse[::-1]
        elif any(isinstance(node, ast.Return) for node in ast.walk(statement)):
            return None
    return None


def _tested(test: ast.expr, parameter: str) -> list[str]:
    match test:
        case ast.Compare(ast.Name(name), [ast.Eq()], [ast.Constant(str(value))]) if name == parameter:
            return [value]
        case ast.Compare(ast.Name(name), [ast.In()], [ast.Set(items) | ast.Tuple(items) | ast.List(items)]):
            values = [item.value for item in items if isinstance(item, ast.Constant) and isinstance(item.value, str)]
            return values if name == parameter and len(values) == len(items) else []
    return []
