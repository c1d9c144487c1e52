"""Bodies that are not plain blocks, and names as each language's users write them."""

import pytest

from patchdiff.edits.apply import apply
from patchdiff.edits.files import File, MemoryTree
from patchdiff.edits.operations import read_operations
from patchdiff.edits.text import text_view
from patchdiff.errors import Refusal

BINS = '[[bin]]\nname = "a"\n\n[[bin]]\nname = "b"\n'
TWINS = "class A {\n  get v() { return 1; }\n  set v(x) { a(); }\n}\n"


def edited(path, content, **operation):
    operations = read_operations([{"path": path, "expected_target_version": 0, **operation}])
    return apply(MemoryTree({path: File(content)}), operations, {}).files[path].content


@pytest.mark.parametrize(
    ("path", "before", "symbol", "text", "after"),
    [
        ("a.js", "const f = () => 1;\n", "f", "2", "const f = () => 2;\n"),
        ("a.js", "const f = () => 1;\n", "f", "  return 2;\n", "const f = () => {\n  return 2;\n};\n"),
        ("a.js", "const f = () => 1;\n", "f", "  a();\n  b();\n", "const f = () => {\n  a();\n  b();\n};\n"),
        ("a.js", "const f = () => 1;\n", "f", "{ a(); }", "const f = () => { a(); };\n"),
        ("a.js", "const f = l.map(() => 1);\n", "f", "[]", "const f = [];\n"),
        (
            "a.tsx",
            "const F = () => (\n  <a />\n);\n",
            "F",
            "  return <b />;",
            "const F = () => {\n  return <b />;\n};\n",
        ),
        (
            "a.tsx",
            "const F = React.memo(() => {\n  a();\n});\n",
            "F",
            "  b();",
            "const F = React.memo(() => {\n  b();\n});\n",
        ),
        ("a.ts", "const f = (() => { a() }) as H;\n", "f", "b()", "const f = (() => { b() }) as H;\n"),
        ("a.go", "var f = func() {\n\ta()\n}\n", "f", "\tb()\n", "var f = func() {\n\tb()\n}\n"),
        (
            "a.cs",
            "class A {\n  int F() => 1;\n}\n",
            "F",
            "    return 2;",
            "class A {\n  int F() {\n    return 2;\n  }\n}\n",
        ),
        ("a.kt", "fun f(): Int = 1\n", "f", "  return 2\n", "fun f(): Int {\n  return 2\n}\n"),
        ("a.rb", "def f = 1\n", "f", "  a\n  b\n", "def f\n  a\n  b\nend\n"),
        ("a.json", '{"s": {\n  "a": 1\n}}', "s", '  "b": 2,\n', '{"s": {\n  "b": 2\n}}'),
        ("a.yml", "run: |\n  a\nb: 1\n", "run", "  c\n  d\n", "run: |\n  c\n  d\nb: 1\n"),
        ("a.yml", "run: |\n  a\n", "run", "c", "run: c\n"),
        (
            "a.cs",
            "namespace N.M;\nclass A { int F() => 1; }",
            "N.M.A.F",
            "2",
            "namespace N.M;\nclass A { int F() => 2; }",
        ),
        ("a.php", "<?php\nnamespace N;\nconst X = 1;\n", "\\N\\X", "2", "<?php\nnamespace N;\nconst X = 2;\n"),
        ("a.kt", "class A {\n  companion object {\n    fun f() = 1\n  }\n}\n", "A.f", "2", None),
        ("a.kt", "fun String.f() = 1\n", "String.f", "2", None),
        ("a.rb", "class A\n  def self.f = 1\nend\n", "self.f", "2", None),
        ("a.py", "def f(): 1\n", "f()", "2", None),
        ("a.toml", BINS, "bin[1].name", '"c"', BINS.replace('"b"', '"c"')),
    ],
)
def test_replace_body(path, before, symbol, text, after):
    result = edited(path, before.encode(), op="replace_body", symbol=symbol, text=text)
    assert result.decode() == (after or before.replace("1", "2"))


@pytest.mark.parametrize(
    ("path", "content", "symbol"),
    [("a.cs", "namespace N;\nclass A {}", "M.A"), ("a.kt", "fun Int.f() = 1\n", "A.f"), ("a.toml", BINS, "bin[2]")],
)
def test_a_wrong_qualifier_is_not_overlooked(path, content, symbol):
    with pytest.raises(Refusal) as refused:
        edited(path, content.encode(), op="delete_symbol", symbol=symbol)
    assert refused.value.code == "symbol_not_found"


def test_a_key_sent_with_its_dash_does_not_nest_the_list():
    assert edited("a.yml", b"- a: 1\n  b: 2\n", op="replace_symbol", symbol="a", text="- a: 3\n") == b"- a: 3\n  b: 2\n"


def test_insert_line_with_a_selector_that_a_refusal_gave():
    insert = {"op": "insert_line", "line_contains": "a()", "text": "  // set"}
    with pytest.raises(Refusal) as refused:
        edited("a.js", TWINS.encode(), symbol="A.v", **insert)
    setter = refused.value.details["candidates"][1]["symbol"]
    assert edited("a.js", TWINS.encode(), symbol=setter, expect_contains="set v", **insert).endswith(b"  // set\n}\n")
    with pytest.raises(Refusal) as refused:
        edited("a.js", TWINS.encode(), symbol=setter, expect_contains="get v", **insert)
    assert refused.value.code == "expect_contains_mismatch"


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp932", "設定を表示します"),
        ("euc_jp", "設定を表示します"),
        ("euc_kr", "설정 파일을 보여 줍니다"),
        ("gbk", "这是配置文件的说明"),
        ("latin-1", "Größe für Übergänge, déjà vu ÀÉÎÕ"),
        ("cp1252", "“Größe” \u2013 für\u2026"),
    ],
)
def test_an_undeclared_encoding_is_read_and_kept(encoding, text):
    content = f"# {text}\nx = 1\n".encode(encoding)
    assert text_view(content).encoding == encoding
    after = edited("a.txt", content, op="match", match=text, replace=text + text[:2])
    assert after == f"# {text}{text[:2]}\nx = 1\n".encode(encoding)


@pytest.mark.parametrize(("version", "code"), [(0, "symbol_not_found"), (1, "scope_hash_mismatch")])
def test_a_scope_that_another_edit_deleted_is_stale(version, code):
    operations = read_operations(
        [{"op": "delete_symbol", "path": "a.py", "symbol": "f", "expected_scope_hash": "0" * 64}]
    )
    with pytest.raises(Refusal) as refused:
        apply(MemoryTree({"a.py": File(b"x = 1\n")}), operations, {"a.py": version})
    assert refused.value.code == code
