"""Every format, in every wrapping, on every form of file."""

import textwrap

import pytest

from patchdiff.edits.text import text_view
from tests.support.api import match, modify
from tests.support.patching import block, check, diff, envelope, table, update

BEFORE = "caf\xe9\n\nold\n\x0cpage\nlast\n"
AFTER = "caf\xe9!\n\nn\xe9w\nmore\n\x0cpage\nend\n"
LINES = "-caf\xe9\n+caf\xe9!\n \n-old\n+n\xe9w\n+more\n \x0cpage\n-last\n+end\n"
PATCHES = {
    "diff": diff("@@ -1,5 +1,6 @@\n" + LINES),
    "git": "diff --git a/f b/f\nindex 1234567..89abcde 100644\n" + diff("@@ -1,5 +1,6 @@\n" + LINES),
    "wrong numbers": diff("@@ -40,2 +44,1 @@\n" + LINES),
    "no numbers": diff("@@ ... @@\n" + LINES),
    "envelope": update("@@\n" + LINES),
    "block": block(BEFORE, AFTER),
}
FORMS = {
    "LF": lambda text: text.encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "mixed": lambda text: text.replace("\n", "\r\n", 2).encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "BOM, CRLF, open end": lambda text: text[:-1].replace("\n", "\r\n").encode("utf-8-sig"),
    "open end": lambda text: text[:-1].encode(),
    "UTF-16 LE": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "UTF-16 BE": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "UTF-16 without a BOM": lambda text: text.encode("utf-16-le"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "Latin-1": lambda text: text.encode("latin-1"),
}
WRAPPINGS = {
    "bare": lambda patch: patch,
    "stripped": lambda patch: patch.strip(),
    "fenced": lambda patch: (
        f"Here is the fix:\n\n```diff\n{patch}```\n\n- It renames.\n- It adds.\n\n--check passes.\n"
    ),
    "prose": lambda patch: f"I changed it.\n\n{patch}\nThat is all.\n",
    "list below": lambda patch: f"{patch}\n- It renames\n  a line.\n- It adds.\n\n---\n",
    "in a list": lambda patch: "1. Apply:\n\n" + textwrap.indent(f"```\n{patch}```\n", "   ").replace("\f   ", "\f"),
    "here document": lambda patch: f"apply <<'EOF'\n{patch}EOF\n",
    "no trailing spaces": lambda patch: patch.replace("\n \n", "\n\n"),
    "blank lines": lambda patch: f"\n\n{patch}\n\n\n",
    "CRLF": lambda patch: patch.replace("\n", "\r\n"),
    "BOM": lambda patch: "\ufeff" + patch,
    "PowerShell": lambda patch: patch.replace("\n", "\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("patch", PATCHES)
def test_the_file_keeps_its_form(patch, wrapping):
    for form in FORMS.values():
        check({"f": form(BEFORE)}, WRAPPINGS[wrapping](PATCHES[patch]), {"f": form(AFTER)})


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_insertions_without_context_take_the_files_form(form):
    before = {"f": form("\xe9\nb\nc\nd\n")}
    check(before, diff("@@ -4,0 +5 @@\n+\xfc\n"), {"f": form("\xe9\nb\nc\nd\n\xfc\n")})
    check(before, update("@@\n+\xfc\n*** End of File\n"), {"f": form("\xe9\nb\nc\nd\n\xfc\n")})
    check(before, diff("@@ -1,4 +0,0 @@\n-\xe9\n-b\n-c\n-d\n").replace("b/f", "/dev/null"), {})


@pytest.mark.parametrize(
    "edit",
    [
        diff("@@ -2 +2 @@\n-x\n+\u6d77\n"),
        update("@@\n-x\n+\u6d77\n"),
        block("x\n", "\u20ac\n"),
        match("f", "x", "\u6d77"),
        modify("f", "\u6d77"),
    ],
)
def test_text_that_the_encoding_cannot_hold(edit):
    check({"f": b"\xe9\nx\n"}, edit, "text_unencodable")


MARK = "\\ No newline at end of file\n"


@table(
    {
        "insertion stays behind the BOM": ({"f": "\ufeffa\n"}, diff("@@ -0,0 +1 @@\n+x\n"), {"f": "\ufeffx\na\n"}),
        "diff removes a BOM": ({"f": "\ufeffa\n"}, diff("@@ -1 +1 @@\n-\ufeffa\n+a\n"), {"f": "a\n"}),
        "diff converts to CRLF": ({"f": "a\n"}, diff("@@ -1 +1 @@\n-a\n+a\r\n"), {"f": "a\r\n"}),
        "diff converts to UTF-8": ({"f": b"\xe9\n"}, b"--- f\n+++ f\n@@ -1 +1 @@\n-\xe9\n+\xc3\xa9\n", {"f": "\xe9\n"}),
        "CRLF diff on an LF file": ({"f": "a\nb\n"}, diff("@@ -1,2 +1,2 @@\n a\r\n-b\r\n+c\r\n"), {"f": "a\nc\n"}),
        "legacy diff saved with CRLF": (
            {"f": b"\xe9\r\n"},
            b"--- f\r\n+++ f\r\n@@ -1 +1 @@\r\n-\xe9\r\n+\xfc\r\n",
            {"f": b"\xfc\r\n"},
        ),
        "legacy diff on UTF-8": ({"f": "\xe9\na\n"}, b"--- f\n+++ f\n@@ -2 +2 @@\n-a\n+\xfc\n", "text_unencodable"),
        "line ends do not pick a place": ({"f": "a\r\nb\na\n"}, diff("@@\n-a\n+x\n"), "match_ambiguous"),
        "nor does the BOM": ({"f": "\ufeffa\na\n"}, diff("@@\n-a\n+x\n"), "match_ambiguous"),
        "nor the open end": ({"f": "a\nb\na"}, diff("@@\n-a\n+x\n"), "match_ambiguous"),
        "stated line wins": ({"f": "a\r\nb\na\n"}, diff("@@ -1 +1 @@\n-a\n+x\n"), {"f": "x\r\nb\na\n"}),
        "quoted lines keep their ends": (
            {"f": "a\nb\r\nc\n"},
            match("f", "a\nb\nc\n", "a\nx\nb\nc\n"),
            {"f": "a\nx\nb\r\nc\n"},
        ),
        "final newline added": ({"f": "a\r\nb"}, diff(f"@@ -2 +2 @@\n-b\n{MARK}+b\n"), {"f": "a\r\nb\r\n"}),
        "final newline removed": ({"f": "a\r\nb\r\n"}, diff(f"@@ -2 +2 @@\n-b\n+b\n{MARK}"), {"f": "a\r\nb"}),
        "marker that is untrue": ({"f": "a\n"}, diff(f"@@ -1 +1 @@\n-a\n{MARK}+b\n"), "match_absent"),
        "marker never joins lines": ({"f": "a\nb\n"}, diff(f"@@ -1 +1 @@\n-a\n+x\n{MARK}"), "match_absent"),
        "U+2028 ends no line": ({"f": "a\u2028b\nb\n"}, block("b\n", "c\x85d\n"), {"f": "a\u2028b\nc\x85d\n"}),
        "nor does a lone CR": ({"f": "a\rb\nb\n"}, update("@@\n-b\n+c\n"), {"f": "a\rb\nc\n"}),
        "declared Shift JIS": (
            {"f": "# coding: shift_jis\n\u8868\n".encode("shift_jis")},
            block("\u8868\n", "\u6d77\n"),
            {"f": "# coding: shift_jis\n\u6d77\n".encode("shift_jis")},
        ),
        "a new declaration": (
            {"f": "# coding: latin-1\n"},
            match("f", "latin-1", "utf-8 \xe9"),
            {"f": "# coding: utf-8 \xe9\n"},
        ),
        "binary file": ({"f": b"a\n\0"}, block("a\n", "b\n"), "file_binary"),
        "new file from a CRLF patch": ({}, envelope("*** Add File: f\n+a\n").replace("\n", "\r\n"), {"f": "a\n"}),
    }
)
def test_bytes(before, edit, expected):
    check(before, edit, expected)


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ('open(f, encoding="latin-1")  # \xe9\n'.encode(), "utf-8"),
        (b"# coding: unicode_escape\n\\n", "utf-8"),
        (b"# coding: utf-16\nab\n", "utf-8"),
        (b'<?xml version="1.0" encoding="windows-1251"?>\n\xe0', "windows-1251"),
        (b"\x93quoted\x94\n", "cp1252"),
        (b"\x81\n", "latin-1"),
    ],
)
def test_which_encoding_a_file_has(content, encoding):
    assert text_view(content).encoding == encoding
