import textwrap

import pytest

from index.languages.facts import Arguments, Parameter, decode, encode
from index.languages.provenance import provenance, says_generated
from index.languages.registry import Unreadable, extract


def facts_of(text):
    return extract("python", textwrap.dedent(text).lstrip("\n").encode())


def definitions_of(text):
    return {definition.qualified: definition for definition in facts_of(text).definitions[1:]}


def test_definitions():
    found = definitions_of('''
        LIMIT = 3
        class Order(Base):
            """One order.

            With lines.
            """
            rate: int = 1
            def __init__(self):
                self._lines = []
            @property
            def total(self): ...
            @abc.abstractmethod
            async def pay(
                self,  # who
                amount: int,
            ) -> None:
                def inner(): ...
                # A comment that trails.

        type Rows[T] = list[T]
    ''')
    assert [(name, d.kind, d.start_line, d.line, d.end_line, d.exported) for name, d in found.items()] == [
        ("LIMIT", "variable", 1, 1, 1, True),
        ("Order", "class", 2, 2, 17, True),
        ("Order.rate", "attribute", 7, 7, 7, True),
        ("Order.__init__", "method", 8, 8, 9, True),
        ("Order.total", "property", 10, 11, 11, True),
        ("Order.pay", "method", 12, 13, 17, True),
        ("Order.pay.inner", "function", 17, 17, 17, False),
        ("Rows", "type", 20, 20, 20, True),
        ("Order._lines", "attribute", 9, 9, 9, False),
    ]
    assert found["Order"].docstring == "One order.\n\nWith lines."
    assert found["Order"].signature == "class Order(Base)"
    pay = found["Order.pay"]
    assert pay.signature == "async def pay(self, amount: int) -> None"
    assert (pay.abstract, pay.decorators, pay.modifiers) == (True, ["abc.abstractmethod"], ["async"])


def test_all_decides_what_is_exported():
    found = definitions_of("__all__ = ['_a']\n__all__ += ['c']\ndef _a(): ...\ndef b(): ...\ndef c(): ...")
    assert [name for name, definition in found.items() if definition.exported] == ["_a", "c"]


def test_parameters():
    assert definitions_of("def f(a, /, b: int = 1, *c: str, d, e='#', **g): ...")["f"].parameters == [
        Parameter("a", "positional"),
        Parameter("b", "either", "1", "int"),
        Parameter("c", "rest", None, "str"),
        Parameter("d", "keyword"),
        Parameter("e", "keyword", "'#'"),
        Parameter("g", "keywords"),
    ]


def test_overloads_and_their_implementation_are_one_definition():
    facts = facts_of("@overload\ndef f(a: int): ...\n@overload\ndef f(a: str): ...\ndef f(a, b=1): ...")
    assert [(found.line, found.signature) for found in facts.definitions[1:]] == [(5, "def f(a, b=1)")]


def test_references():
    facts = facts_of("""
        from a import b as c
        @wrap("é")
        class Ké(Base, metaclass=Meta):
            def m(self, p: "mod.Hint", q=default):
                self.n = "é𝄞" + c.run(p, 2, *q,  # why
                                      key=f"{shown}", **q)
    """)
    seen = [(r.name, r.kind, r.line, r.column, facts.definitions[r.within].qualified) for r in facts.references]
    assert sorted(seen, key=lambda reference: reference[2:4]) == [
        ("b", "import", 1, 14, ""),
        ("wrap", "decorator", 2, 1, "Ké"),
        ("Base", "inherit", 3, 9, "Ké"),
        ("Meta", "read", 3, 25, "Ké"),
        ("mod", "type", 4, 20, "Ké.m"),
        ("Hint", "type", 4, 24, "Ké.m"),
        ("default", "read", 4, 33, "Ké.m"),
        ("n", "write", 5, 13, "Ké.m"),
        ("c", "read", 5, 24, "Ké.m"),
        ("run", "call", 5, 26, "Ké.m"),
        ("shown", "read", 6, 37, "Ké.m"),
    ]
    assert [r.arguments for r in facts.references if r.name == "run"] == [Arguments(2, ("key",), True, True)]
    assert decode(encode(facts)) == facts


def test_imports_know_their_guards():
    facts = facts_of("""
        try:
            import fast
        except ImportError:
            from . import slow
        if TYPE_CHECKING:
            from ..a.b import *
    """)
    assert [(entry.module, entry.name, entry.optional, entry.type_only) for entry in facts.imports] == [
        ("fast", "", True, False),
        (".", "slow", False, False),
        ("..a.b", "*", False, True),
    ]


ORIGINAL = "def f(a):\n    if a:\n        g('x # y')\n        h()\n"


@pytest.mark.parametrize(
    ("changed", "same"),
    [
        ("\n\ndef f( a ):  # it's\n\n  if \\\n a:\n    # one\n    g(  # two\n'x # y')\r\n    h()\n    # three\n", True),
        (ORIGINAL.replace("x # y", "x # z"), False),
        (ORIGINAL.replace("x # y", "x #  y"), False),
        (ORIGINAL.replace("        h()", "    h()"), False),
        ("@cache\n" + ORIGINAL, False),
    ],
)
def test_fingerprints_ignore_only_layout_and_comments(changed, same):
    assert (definitions_of(changed)["f"].fingerprint == definitions_of(ORIGINAL)["f"].fingerprint) is same


def test_a_file_is_read_in_the_encoding_that_it_declares():
    # The second byte of this character is that of a backslash.
    facts = extract("python", '# coding: shift_jis\nTABLE = "表"\ndef 表示(): ...\n'.encode("shift_jis"))
    assert (facts.defined_names(), facts.has_errors) == ({"TABLE", "表示"}, False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1", "utf-16"])
def test_encodings_keep_columns(encoding):
    [reference] = extract("python", "x = 'é', dig()\r\n".encode(encoding)).references
    assert (reference.name, reference.line, reference.column) == ("dig", 1, 9)


def test_a_syntax_error_costs_only_its_own_statement():
    facts = facts_of("def a(): ...\nx = = 3\ndef b(): ...\n")
    assert facts.has_errors
    assert {"a", "b"} <= facts.defined_names()


def test_every_cut_of_a_file_yields_facts():
    text = textwrap.dedent("""
        from . import (a as b, c)
        import d.e as f
        @g.h(1)
        class I[T: J](K[T], metaclass=L):
            async def m(self, /, n: "O" = 1, *p, **q) -> R | None:
                with s as (t, u), v: yield [w for w, *x in y if (z := w)]
                try: a.b, c[0] = lambda d=1: {e: f, **g}
                except (H, I) as j: global k
                match l:
                    case M(n=[o, *p]) as q if r: return s if t else not u and v
        type W[X] = Y.Z
    """).encode()
    for cut in range(len(text)):
        assert extract("python", text[:cut]).definitions
        assert extract("python", text[:cut] + text[cut + 3 :]).definitions


def test_long_chains_are_read_and_deep_nesting_is_named():
    assert len(facts_of("x = " + " + ".join(["a"] * 3000) + " or b" * 3000).references) == 6000
    with pytest.raises(Unreadable, match="nested too deeply"):
        facts_of("x = " + "[" * 5000 + "]" * 5000)


@pytest.mark.parametrize(
    ("expected", "paths"),
    [
        ("hand-written", "shop/orders.py django/test/client.py src/contest.py src/Latest.java lib/build/a.js"),
        ("test", "tests/a.py shop/tests.py conftest.py a/test_b.py a_test.go src/a.spec.tsx src/test/A.java spec/a.rb"),
        ("generated", "api/a_pb2.py a.pb.go static/a.min.js dist/index.js package-lock.json tests/a_pb2.py"),
        ("third-party", "vendor/x/a_test.go pip/_vendor/six.py a/node_modules/b/dist/c.js third_party/a.c"),
    ],
)
def test_provenance_by_path(expected, paths):
    assert {path: provenance(path) for path in paths.split()} == dict.fromkeys(paths.split(), expected)


@pytest.mark.parametrize(
    ("content", "generated"),
    [
        (b"// Code generated by stringer. DO NOT EDIT.\npackage a\n", True),
        (b"# Generated by Django 5.2\n", True),
        (b"/**\n * @generated\n */\n", True),
        (b"var a=1;" * 1000, True),
        (b'HEADER = "# Generated by us. Do not edit."\n', False),
        (b'def name():\n    """Generated from the title."""\n', False),
    ],
)
def test_provenance_by_content(content, generated):
    assert says_generated(content) is generated
    assert provenance("a.py", generated) == ("generated" if generated else "hand-written")
