"""The operations that Python adds to `Op`, and the keys of its `Facts.extra`."""

from typing import Any, Final

from index.languages.facts import Op


class Py:
    CLASS: Final = "cls"  # [definition]: the first parameter of a class method
    DECLARED: Final = "declared"  # [type, value]: an assignment to an annotated name
    ENTER: Final = "enter"  # [context manager]
    OPERATOR: Final = "operator"  # [left operand, name of the method, right operand]
    SLICE: Final = "slice"  # [sequence]
    FIXTURE: Final = "fixture"  # [reference]: what pytest passes for that parameter
    PARAMETER: Final = "parameter"  # [function, position, default]: one without annotation
    TYPE_VARIABLE: Final = "typevar"  # [name, bound]
    # Receivers of names in strings.
    DOTTED: Final = "dotted"  # [what precedes the name, whether it is certainly meant as one]
    THIS_MODULE: Final = "module"  # []
    COMPUTED: Final = "computed"  # [object, the literal start of the name]: getattr(object, "on_" + event)


class Extra:
    # By the number of a definition.
    DECORATORS: Final = "decorators"  # expressions, outermost first
    OVERLOADS: Final = "overloads"  # [required names, positional names, all names or None for any, result type]
    FIXTURES: Final = "fixtures"  # the name that tests ask for
    # The values of each call's arguments, by the number of its reference. Seldom needed, so encoded once more.
    PASSED: Final = "passed"
    # `__all__` is partly computed.
    OPEN_EXPORTS: Final = "open_exports"
    # The module writes to `globals()`.
    OPEN_MODULE: Final = "open_module"
    # The only names that the module's `__getattr__` supplies.
    SUPPLIED: Final = "supplied"
    PYTEST_PLUGINS: Final = "pytest_plugins"


NONE: Final[list[Any]] = [Op.UNION]
STRING: Final[list[Any]] = [Op.BUILTIN, "str"]
