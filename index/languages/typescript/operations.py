"""What the facts of TypeScript and JavaScript add to the shared expressions.

The expression of a type evaluates to a value of that type. `Facts.extra` holds these lists:

    type_parameters  [constraint, default]; each class and interface has one more, for `this`
    signatures       the fields of `Signature`
    calls            the fields of `Call`
"""

from typing import Any, Final, NamedTuple

from index.languages.facts import Expression, Op


class TsOp:
    VARIABLE: Final = "variable"  # [type parameter]
    SIGNATURE: Final = "signature"  # [signature]
    RECORD: Final = "record"  # [scope]: an object literal or a type without a name
    LOCAL: Final = "local"  # [value]: held by a parameter or local variable, which is no definition
    ALL: Final = "all"  # [*types]: an intersection, or objects spread into one
    MEMBER: Final = "member"  # [value, name]: one that is not worth a reference
    KEYED: Final = "keyed"  # [value, name]: `value[name]`, where the name may be that of a symbol
    ARGUMENT: Final = "argument"  # [call, position]: the type that the callee expects there
    PARAMETER: Final = "parameter"  # [function type, position]
    RETURNED: Final = "returned"  # [function type]
    NARROWED: Final = "narrowed"  # [value, type]: after `instanceof`
    GUARDED: Final = "guarded"  # [value, call, position]: after a call that may be a type guard


class Signature(NamedTuple):
    variables: list[int]
    parameters: list[Expression]
    required: int
    rest: bool
    result: Expression
    # For `x is T`: the position of `x`, or -1 for `this`, and T.
    guard: list[Any] | None


class Call(NamedTuple):
    callee: Expression
    type_arguments: list[Expression]
    arguments: list[Expression]
    constructs: bool
    # The type that its place expects.
    expected: Expression = None


NOTHING: Final[list[Any]] = [Op.UNION]
# The names under which a type's call, construct and index signatures are among its members.
CALLED, CONSTRUCTED, INDEXED = "()", "new()", "[]"
# The name in `Facts.exports` of what `module.exports =` or `export =` gives.
WHOLE = "="


def is_op(expression: Expression, operation: str) -> bool:
    return isinstance(expression, list) and expression[0] == operation


def operand(expression: Expression, operation: str) -> Any:
    """Its first operand if it is that operation, else None."""
    return expression[1] if isinstance(expression, list) and expression[0] == operation else None
