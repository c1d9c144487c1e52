import pytest

from patchdiff.syntax.errors import added_errors
from patchdiff.syntax.grammars import EXTENSIONS, grammar, parse

GO = "package a\n\nfunc A() int {\n\treturn 1\n}\n"


@pytest.mark.parametrize(
    ("path", "before", "after", "lines"),
    [
        ("a.py", "x = 1\n", "x = 1\ny = (\n", [2]),
        ("a.py", "if x:\n    y\n", "if x:\ny\n", [2]),
        ("a.py", "x = 1\n", "type Pair[T] = tuple[T, T]\n", []),
        ("a.py", "def (:\n", "# moved down\ndef (:\nx = 1\n", []),
        ("a.go", GO, GO.replace("1", "2"), []),
        ("a.go", GO, GO.replace("return 1", "return (1"), [4]),
        ("a.ts", "let a = ;\n\nlet b = 1;\n", "let a = ;\n\nlet b = ;\n", [3]),
        ("a.txt", "", "def (:\n", []),
    ],
)
def test_only_added_errors_count(path, before, after, lines):
    assert [fault.line for fault in added_errors(path, before, after)] == lines


@pytest.mark.parametrize("language", EXTENSIONS)
def test_every_grammar_loads(language):
    assert grammar(language).node_kind_count > 50


def test_a_parse_can_run_out_of_time():
    source = b"x = 1\n" * 20_000
    assert parse("python", source, seconds=-1) is None
    assert parse("python", source).root_node.children[-1].text == b"x = 1"
