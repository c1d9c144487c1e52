"""What one blob says, in any language. Facts never depend on the blob's path or on another file.

Lines count from 1. Columns count code points from 0. Offsets count bytes of the UTF-8 text, and only order things.
Definitions, imports, scopes and references name each other by their position in their list.
"""

from typing import Any, Final, TypeAlias

import msgspec

# How a value comes about: None if that is not known, a number for whatever that reference names, or a list that
# starts with a member of `Op`. A language may add operations that only its own resolver evaluates.
Expression: TypeAlias = int | list[Any] | None


class Op:
    UNKNOWN: Final = "?"  # []: for a receiver, where None means that there is none
    NAME: Final = "name"  # [scope, name, offset]: a name that is not worth a reference, such as a local variable
    DEFINITION: Final = "def"  # [definition]
    IMPORT: Final = "import"  # [import]
    CALL: Final = "call"  # [callee, *leading arguments]: the result
    INSTANCE: Final = "new"  # [type]: a value of that type
    SELF: Final = "self"  # [definition of the class]
    SUPER: Final = "super"  # [definition of the class]
    UNION: Final = "or"  # [*alternatives], of values or of types
    GENERIC: Final = "of"  # [type, *type arguments]
    BUILTIN: Final = "builtin"  # [name of the type, *values that it holds]: a literal
    ITEM: Final = "item"  # [container, position or None]
    ELEMENT: Final = "each"  # [iterable]
    AWAIT: Final = "await"  # [awaitable]


UNKNOWN_RECEIVER: Final[list[Any]] = [Op.UNKNOWN]
END_OF_FILE: Final = 2**31 - 1
BASE_MARK: Final = "<"

CLASS_KINDS: Final = frozenset({"class", "interface", "struct", "enum", "trait"})
FUNCTION_KINDS: Final = frozenset({"function", "method"})
VARIABLE_KINDS: Final = frozenset({"variable", "attribute", "property"})
CONSTRUCTORS: Final = frozenset({"__init__", "__new__", "constructor"})


class Parameter(msgspec.Struct, array_like=True, gc=False):
    name: str
    # "positional" (only), "either", "keyword" (only), "rest" (*args, ...rest) or "keywords" (**kwargs).
    kind: str = "either"
    # Source text. A parameter that is optional without a default has "".
    default: str | None = None
    annotation: str | None = None


class Definition(msgspec.Struct, array_like=True, gc=False):
    name: str
    # "module", "type" (an alias), "namespace", or one of CLASS_KINDS, FUNCTION_KINDS and VARIABLE_KINDS.
    kind: str
    # The scope chain within the file, name included: "Order.total".
    qualified: str
    parent: int
    line: int
    column: int
    # Of the whole definition, with its decorators.
    start_line: int
    end_line: int
    signature: str = ""
    docstring: str = ""
    # Equal for definitions that differ only in white space and comments.
    fingerprint: str = ""
    exported: bool = True
    abstract: bool = False
    # As written, so with Python's `self`.
    parameters: list[Parameter] = []
    # Source text without the "@".
    decorators: list[str] = []
    # Such as "async", "static", "classmethod", "overload", "generator".
    modifiers: list[str] = []
    bases: list[Expression] = []
    # The scope that it opens, or -1. The bindings of a class's scope are its members.
    scope: int = -1
    # The declared type of a variable or of a function's result, or the meaning of a type alias.
    type: Expression = None
    # What is assigned to a variable, or what a function returns.
    value: Expression = None
    type_parameters: list[str] = []


class Import(msgspec.Struct, array_like=True, gc=False):
    # As written: "..soil", "./soil", "example.com/farm/soil".
    module: str
    # The member that is taken: "" for the module itself, "*" for all of them.
    name: str
    # The name that it has here, or "".
    alias: str
    line: int
    scope: int = 0
    # The code expects that it may fail, as under `except ImportError`.
    optional: bool = False
    type_only: bool = False


class Binding(msgspec.Struct, array_like=True, gc=False):
    """One way in which a name gets a value. With the defaults, it holds throughout its scope beside any others."""

    value: Expression
    # It holds from this offset on. Up to `certain_until` it hides the bindings before it.
    start: int = 0
    certain_until: int = 0
    # Inside a loop it also reaches back to this offset.
    loop_start: int = END_OF_FILE
    # It ends at `certain_until`, as what a type test proves does.
    temporary: bool = False


class Scope(msgspec.Struct, array_like=True, gc=False):
    # "module", "class", "function" or "block". Code in a nested scope does not see the names of a "class" scope.
    kind: str
    parent: int
    definition: int
    bindings: dict[str, list[Binding]] = {}


class Arguments(msgspec.Struct, array_like=True, gc=False, frozen=True):
    positional: int = 0
    keywords: tuple[str, ...] = ()
    # *args or ...spread, and **kwargs.
    star: bool = False
    double_star: bool = False


class Reference(msgspec.Struct, array_like=True, gc=False):
    # The last identifier as written. The place is that identifier's.
    name: str
    # "call", "import", "inherit", "type", "decorator", "read", "write", "fixture" or "string".
    kind: str
    line: int
    column: int
    offset: int
    scope: int
    # The innermost definition around it.
    within: int
    # What stands before the dot, or None for a bare name. An import has [Op.IMPORT, n].
    receiver: Expression = None
    arguments: Arguments | None = None
    # Another name that the target gets here (`import a as b`, `b = a`). The search for references follows it.
    alias: str = ""


class Facts(msgspec.Struct, array_like=True, gc=False):
    language: str
    # The first definition and the first scope are the file's own: see `empty_facts`.
    definitions: list[Definition]
    scopes: list[Scope]
    imports: list[Import] = []
    references: list[Reference] = []
    # What the file offers under which name, if it says so itself (`__all__`, `export`).
    exports: dict[str, Expression] | None = None
    # The package that it declares itself part of.
    package: str = ""
    # Its header says that a program wrote it.
    generated: bool = False
    has_errors: bool = False
    # Whatever else the language's resolver needs.
    extra: dict[str, Any] = {}

    def definitions_named(self, name: str) -> list[int]:
        return [number for number, definition in enumerate(self.definitions) if definition.name == name]

    def references_named(self, name: str) -> list[int]:
        return [number for number, reference in enumerate(self.references) if reference.name == name]

    def defined_names(self) -> set[str]:
        return {definition.name for definition in self.definitions[1:]}

    def mentioned_names(self) -> set[str]:
        """A name that a subclass may be found through is there a second time, behind BASE_MARK."""
        names = {reference.name for reference in self.references}
        bases = (one for one in self.references if one.kind == "inherit" or (one.alias and self.may_name_class(one)))
        return names | {BASE_MARK + reference.name for reference in bases}

    def may_name_class(self, reference: Reference) -> bool:
        """Whether it gives its target another name, under which a class could inherit from it."""
        is_local = self.scopes[reference.scope].kind in ("function", "block")
        return bool(reference.alias) and (reference.kind == "import" or reference.receiver is None or not is_local)


def empty_facts(language: str, lines: int) -> Facts:
    module = Definition("", "module", "", -1, 1, 0, 1, max(lines, 1), scope=0)
    return Facts(language, [module], [Scope("module", -1, 0)])


encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder(Facts).decode
