import pytest

from patchdiff.edits.apply import apply
from patchdiff.edits.files import File, MemoryTree
from patchdiff.edits.hooks import run_hooks
from patchdiff.edits.observed import list_scopes, lower_bundle, observe_scopes
from patchdiff.edits.operations import read_operations
from patchdiff.edits.warnings import edit_warnings
from patchdiff.errors import Refusal

TWO = b"def a():\n    return 1\n\ndef b():\n    return 1\n"


def edit(path, content, *operations):
    return apply(MemoryTree({path: File(content)}), read_operations(list(operations)), {}).files[path].content


@pytest.mark.parametrize(("eol", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16")])
@pytest.mark.parametrize(
    ("path", "before", "op", "symbol", "text", "after"),
    [
        ("a.py", "class A:\n  def f(s): 1\n", "delete_symbol", "f", "", "class A:\n  pass\n"),
        ("a.py", "def f(): 1\n", "replace_body", "f", "  2\n", "def f():\n  2\n"),
        ("a.ts", "export let f = 1;\n", "replace_symbol", "f", "let f = 2;", "export let f = 2;\n"),
        ("a.ts", "enum E {\n  A,\n  B = 2,\n  C,\n}\n", "delete_symbol", "E.C", "", "enum E {\n  A,\n  B = 2,\n}\n"),
        ("a.ts", "enum E { A, B }\n", "replace_symbol", "E.A", "A = 1", "enum E { A = 1, B }\n"),
        ("a.js", "function f() { 1 }\n", "replace_body", "f", "  2\n", "function f() {\n  2\n}\n"),
        ("a.go", "func (a *A) F() {\n}\n", "replace_body", "A.F", "\tg()", "func (a *A) F() {\n\tg()\n}\n"),
        ("a.rs", "/// é\n#[a]\nfn f() {}\n", "replace_symbol", "f", "fn g() {}", "/// é\n#[a]\nfn g() {}\n"),
        ("a.java", "class A {\n  @B\n  void f() {}\n}\n", "delete_symbol", "f", "", "class A {\n}\n"),
        ("a.cs", "class A { int F() => 1; }", "replace_body", "F", "2;", "class A { int F() => 2; }"),
        ("a.kt", "fun f() = 1\n", "replace_body", "f", "2", "fun f() = 2\n"),
        ("a.c", "int f();\nint f() {}\n", "delete_symbol", "f", "", "int f();\n"),
        ("a.cpp", "struct A {};\n", "replace_symbol", "A", "class A {};", "class A {};\n"),
        ("a.rb", "def f\n  1\nend\n", "replace_body", "f", "  2", "def f\n  2\nend\n"),
        ("a.php", "<?php\n#[A]\nfunction f() {}\n", "delete_symbol", "f", "", "<?php\n"),
        ("a.json", '{\n "a": 1,\n "b": 2\n}', "delete_symbol", "b", "", '{\n "a": 1\n}'),
        ("a.json", '{\n "a": 1\n}', "insert_after_symbol", "a", ' "b": 2,', '{\n "a": 1,\n "b": 2\n}'),
        ("a.yml", "l:\n- a: 1\n  b: 2\n", "delete_symbol", "l[0].a", "", "l:\n- b: 2\n"),
        ("a.toml", "[t]\nk = 1 # c\n", "replace_symbol", "t.k", "k = 2", "[t]\nk = 2 # c\n"),
        ("a.md", "# A\n\nx\n\n# B\n", "replace_body", "A", "y\n", "# A\n\ny\n\n# B\n"),
    ],
)
def test_symbol_operations(path, before, op, symbol, text, after, eol, encoding):
    before, after = (side.replace("\n", eol).encode(encoding) for side in (before, after))
    operation = {"op": op, "path": path, "symbol": symbol, "text": text, "expected_target_version": 0}
    assert edit(path, before, operation) == after


def test_a_scope_hash_goes_stale_only_with_its_own_scope():
    first, second = (
        {
            "op": "replace_body",
            "path": "a.py",
            "symbol": s["symbol"],
            "text": "    2",
            "expected_scope_hash": s["scope_hash"],
        }
        for s in list_scopes("a.py", TWO)
    )
    both = edit("a.py", edit("a.py", TWO, first), second)
    assert both == TWO.replace(b"return 1", b"2")
    with pytest.raises(Refusal, match="has changed"):
        edit("a.py", both, first)


def test_a_bundle_stays_within_its_scopes():
    observed = observe_scopes("a.py", TWO, [{"symbol_name": "b"}])

    def lowered(**operation):
        return lower_bundle("a.py", observed, [{"observation_id": "s1", "operations": [operation]}], {})

    assert edit("a.py", TWO, *lowered(match="1", replace="2")) == TWO[:-2] + b"2\n"
    with pytest.raises(Refusal, match="not within"):
        lowered(start=-2, end=0, expected_text="\n\n", replace="")


@pytest.mark.parametrize(
    ("path", "after", "codes", "status"),
    [
        ("a.py", TWO, ["no_effect"], "passed"),
        ("a.py", TWO.replace(b"1", b"(", 1), ["syntax_error"], "failed"),
        ("a.py", b"import (\n" + TWO, ["syntax_error"], "failed"),
        ("a.py", TWO + b"# ... other functions stay as they are ...\n", ["placeholder"], "passed"),
        ("a.py", TWO + b'x = "# ... existing code ..."\n', [], "passed"),
        ("a.json", b"[1,]", ["syntax_error"], "failed"),
        ("tsconfig.json", b"[1,] // c", [], "passed"),
        ("a.yml", b"a: [", ["syntax_error"], "failed"),
        ("a.toml", b"a =", ["syntax_error"], "failed"),
        ("a.md", b"```\nx\n", ["syntax_error"], "failed"),
    ],
)
def test_warnings_and_hooks(path, after, codes, status):
    tree = MemoryTree({path: File(TWO if path == "a.py" else b"")})
    operation = {"op": "modify_file", "path": path, "text": after.decode(), "expected_target_version": 0}
    outcome = apply(tree, read_operations([operation]), {})
    assert [warning["code"] for warning in edit_warnings(tree, outcome)] == codes
    assert [result["status"] for result in run_hooks(tree, outcome)] == [status]
