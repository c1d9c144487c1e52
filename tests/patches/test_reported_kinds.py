"""One edit of each kind that users report against agents' editing tools. The results are model-labelled."""

from tests.support.api import match
from tests.support.patching import block, check, diff, envelope, refused, table, update


def symbol(path, name, text):
    return {"op": "replace_symbol", "path": path, "symbol": name, "text": text}


TREES = {"f": "ash\nelm\noak\n"}
FEE = {"f": "def fee(a, b):\n    return a + b\n"}
TABBED = {"m.go": "package m\n\nfunc M() int {\n\treturn 7\n}\n"}
CACHED = "import functools\n\n# kept\n@functools.cache\ndef rate(n):\n    return n\n"
WIDE = "NAME = '\u5c71\U0001f5fb'\n\ndef peak():\n    return 1\n\nEND = 0\n"
PROPERTY = (
    "class Dial:\n    @property\n    def turn(self):\n        return self._t\n\n"
    "    @turn.setter\n    def turn(self, t):\n        self._t = t\n"
)


@table(
    {
        "LF match in a CRLF file": (
            {"f": "a = 1\r\nb = 2\r\nc = 3\r\n"},
            match("f", "a = 1\nb = 2", "a = 4\nb = 5"),
            {"f": "a = 4\r\nb = 5\r\nc = 3\r\n"},
        ),
        "line added to a CRLF file": ({"f": "a\r\nc\r\n"}, update("@@\n a\n+b\n c\n"), {"f": "a\r\nb\r\nc\r\n"}),
        "mixed endings": ({"f": "a\nb\r\nc\nd\r\n"}, match("f", "c", "x"), {"f": "a\nb\r\nx\nd\r\n"}),
        "first line after a BOM": ({"f": "\ufeffa\n"}, update("@@\n-a\n+b\n"), {"f": "\ufeffb\n"}),
        "Latin-1": (
            {"f": b"# coding: latin-1\n# caf\xe9\nx = 1\n"},
            match("f", "x = 1", "x = 2"),
            {"f": b"# coding: latin-1\n# caf\xe9\nx = 2\n"},
        ),
        "UTF-16": (
            {"f": "\ufeffon\r\nup\r\n".encode("utf-16-le")},
            match("f", "up", "down"),
            {"f": "\ufeffon\r\ndown\r\n".encode("utf-16-le")},
        ),
        "no final newline, envelope": ({"f": "a\nb\nc"}, update("@@\n-a\n+x\n b\n"), {"f": "x\nb\nc"}),
        "no final newline, marker": (
            {"f": "a\nb"},
            diff("@@ -1,2 +1,2 @@\n-a\n+x\n b\n\\ No newline at end of file\n"),
            {"f": "x\nb"},
        ),
        "spaces for a tab": (TABBED, match("m.go", "    return 7", "    return 8"), "match_absent"),
        "literal replacement": (
            {"f": "X\n"},
            match("f", "X", r"$& $$ $1 \1 \g<0> \n"),
            {"f": "$& $$ $1 \\1 \\g<0> \\n\n"},
        ),
        "block fits twice": (
            {"f": "if a:\n    go()\nif b:\n    go()\n"},
            block("    go()\n", "    stop()\n"),
            "match_ambiguous",
        ),
        "overlapping matches": ({"f": "la\nla\nla\n"}, match("f", "la\nla\n", "lo\n"), "match_ambiguous"),
        "insertion at its anchor": (
            {"f": "class A:\n    x = 1\n\nZ = 1\n"},
            update("@@ class A:\n+    w = 0\n"),
            {"f": "class A:\n    w = 0\n    x = 1\n\nZ = 1\n"},
        ),
        "no numbers": (TREES, diff("@@\n ash\n-elm\n+fir\n+yew\n oak\n"), {"f": "ash\nfir\nyew\noak\n"}),
        "low counts": (TREES, diff("@@ -1,2 +1,2 @@\n ash\n-elm\n+fir\n+yew\n oak\n"), {"f": "ash\nfir\nyew\noak\n"}),
        "removed SQL comment": (
            {"f": "A;\n-- old\nB;\n"},
            diff("@@ -1,3 +1,2 @@\n A;\n--- old\n B;\n"),
            {"f": "A;\nB;\n"},
        ),
        "cut diff": (TREES, diff("@@ -1,3 +1,4 @@\n ash\n-elm\n+fir\n"), "patch_truncated"),
        "converted line ends": ({"f": "x\r\ny\r\n"}, diff("@@ -1,2 +1,2 @@\n-x\r\n-y\r\n+x\n+y\n"), {"f": "x\ny\n"}),
        "cut block": (FEE, "f\n<<<<<<< SEARCH\n    return a + b\n=======\n    return a", "patch_truncated"),
        "cut envelope": (
            FEE,
            "*** Begin Patch\n*** Update File: f\n@@\n-    return a + b\n+    return a",
            "patch_truncated",
        ),
        "spaces in a path": (
            {},
            "diff --git a/my docs/to do.txt b/my docs/to do.txt\nnew file mode 100644\n"
            "--- /dev/null\n+++ b/my docs/to do.txt\t\n@@ -0,0 +1 @@\n+rest\n",
            {"my docs/to do.txt": "rest\n"},
        ),
        "adding over a file": (TREES, envelope("*** Add File: f\n+new\n"), "path_exists"),
        "JSON text": ({"f.json": "[false]\n"}, match("f.json", "false", "null"), {"f.json": "[null]\n"}),
    }
)
def test_text_and_patches(before, edit, expected):
    check(before, edit, expected)


def test_spaces_for_a_tab_are_named():
    message = refused(TABBED, match("m.go", "    return 7", "    return 8")).message
    assert "line 4" in message and "only by a tab" in message


@table(
    {
        "after wide characters": (
            {"f.py": WIDE},
            symbol("f.py", "peak", "def peak():\n    return 2\n"),
            {"f.py": WIDE.replace("return 1", "return 2")},
        ),
        "decorator kept": (
            {"f.py": CACHED},
            symbol("f.py", "rate", "def rate(n):\n    return -n\n"),
            {"f.py": CACHED.replace("return n", "return -n")},
        ),
        "decorator not doubled": (
            {"f.py": CACHED},
            symbol("f.py", "rate", "@functools.cache\ndef rate(n):\n    return -n\n"),
            {"f.py": CACHED.replace("return n", "return -n")},
        ),
        "getter and setter": (
            {"f.py": PROPERTY},
            symbol("f.py", "Dial.turn", "def turn(self): ...\n"),
            "symbol_ambiguous",
        ),
        "keyword not doubled": (
            {"f.go": "package f\n\n// Span is in days.\ntype Span int\n"},
            symbol("f.go", "Span", "type Span uint8\n"),
            {"f.go": "package f\n\n// Span is in days.\ntype Span uint8\n"},
        ),
    }
)
def test_symbols(before, edit, expected):
    check(before, edit, expected)
