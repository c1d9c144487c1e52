"""The parameters that Python makes of the fields of a dataclass, an attrs class or a named tuple."""

import ast
import re
from collections.abc import Iterator

from index.languages.facts import Definition, Parameter
from index.resolve.model import Symbol
from review.checks.view import Snapshot

_RECORD = re.compile(r"(\w+\.)*(dataclass|define|frozen)(\(|$)")
_FIELD = ("field", "Field", "ib")


def is_record(definition: Definition) -> bool:
    makers = [decorator for decorator in definition.decorators if _RECORD.match(decorator)]
    if makers:
        return not re.search(r"\binit\s*=\s*False", makers[0])
    return bool(re.search(r"[(.]NamedTuple\b", definition.signature))


def fields_of(snapshot: Snapshot, lineage: list[Symbol]) -> list[Parameter] | None:
    """`lineage` starts with the class itself. None if some of them cannot be read."""
    fields: dict[str, Parameter | None] = {}
    for symbol in reversed(lineage):
        definition = snapshot.resolver.definition(symbol)
        source = "\n".join(
            (snapshot.text(symbol.path) or "").split("\n")[definition.start_line - 1 : definition.end_line]
        )
        try:
            tree = ast.parse(f"if True:\n{source}" if source[:1].isspace() else source)
            body = next(node.body for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
        except (SyntaxError, ValueError, RecursionError, StopIteration):
            return None
        # Fields under a condition, and those that attrs finds without an annotation.
        if any(isinstance(s, ast.If) or (isinstance(s, ast.Assign) and _options(s.value) is not None) for s in body):
            return None
        for name, field in _own_fields(definition, body):
            # A field that is declared again without a value keeps the default that it inherits.
            if field and field.default is None and (inherited := fields.get(name)):
                field.default = inherited.default
            fields[name] = field
    return sorted(filter(None, fields.values()), key=lambda field: field.kind == "keyword")


def _options(value: ast.expr | None) -> dict[str, str] | None:
    """Of a call such as `field(default=1)`."""
    if not isinstance(value, ast.Call) or ast.unparse(value.func).rpartition(".")[2] not in _FIELD:
        return None
    leading = {"default": ast.unparse(value.args[0])} if value.args and ast.unparse(value.args[0]) != "..." else {}
    return leading | {keyword.arg or "default": ast.unparse(keyword.value) for keyword in value.keywords}


def _own_fields(definition: Definition, body: list[ast.stmt]) -> Iterator[tuple[str, Parameter | None]]:
    decorators = " ".join(definition.decorators)
    by_name = bool(re.search(r"\bkw_only\s*=\s*True", decorators))
    is_attrs = bool(decorators) and "dataclass" not in decorators
    methods = [statement for statement in body if isinstance(statement, ast.FunctionDef)]
    defaulted = {ast.unparse(decorator) for method in methods for decorator in method.decorator_list}
    for statement in body:
        if not isinstance(statement, ast.AnnAssign) or not isinstance(statement.target, ast.Name):
            continue
        name, annotation = statement.target.id, ast.unparse(statement.annotation)
        options = _options(statement.value)
        if annotation.strip("'").endswith("KW_ONLY"):
            by_name = True
        elif "ClassVar" in annotation or (options or {}).get("init") == "False":
            yield name, None
        else:
            optional = statement.value if options is None else {"default", "default_factory", "factory"} & set(options)
            options = options or {}
            kind = "keyword" if options.get("kw_only", str(by_name)) == "True" else "either"
            called = options.get("alias", name.lstrip("_")).strip("'") if is_attrs else name
            yield name, Parameter(called, kind, "" if optional or f"{name}.default" in defaulted else None, annotation)
