import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchdiff.edits.files import EXECUTABLE, SYMLINK, File
from review.conversation.markdown import markdown_html, suggestion_block, suggestions_in
from review.diff.align import follow, readable_differences, rebased
from review.diff.files import diff_file
from review.diff.survey import Move, survey
from review.diff.table import Annotation, Table

LINES = st.lists(st.sampled_from(["", "a", "b", "  c", "}", "d <", "e"]), max_size=30)
BLOCK = "def total(order):\n    amount = sum(order.lines)\n    return amount + order.shipping\n"


def diff(old, new, **options):
    return diff_file(File(old.encode()), File(new.encode()), **options)


def table(old, new, **options):
    return Table("a.py", diff(old, new), "f", "/?", "/?", **options)


def numbered(count):
    return "".join(f"line {number}\n" for number in range(1, count + 1))


@given(LINES, LINES)
def test_the_differences_turn_the_old_lines_into_the_new(old, new):
    made, reached = [], 0
    for a, b, c, d in readable_differences(old, new):
        made += old[reached:a]
        assert a >= reached and c == len(made)
        made, reached = made + new[c:d], b
    assert made + old[reached:] == new


@given(LINES, LINES, st.booleans())
def test_the_rows_and_their_gaps_show_each_line_once(old, new, is_split):
    shown = table(*("".join(f"{line}\n" for line in side) for side in (old, new)), is_split=is_split)

    def opened(row):
        gap = re.search(r"old=(\d+)&amp;new=(\d+)&amp;length=(\d+)", row)
        return "".join(shown.expanded(*map(int, gap.groups()), "all")) if gap else row

    page = "".join(map(opened, shown.rows()))
    for letter, side in (("L", old), ("R", new)):
        assert re.findall(rf'id="f{letter}(\d+)"', page) == [str(n + 1) for n in range(len(side))]
    texts = re.findall(r'id="fR\d+".*?<td class="line[^"]*">(.*?)</td>', page)
    assert [html.unescape(re.sub("<[^>]+>", "", text)) for text in texts] == new


def test_an_added_function_is_shown_whole():
    first, second = (["@route", f"def {name}():", "    pass", ""] for name in "ab")
    assert readable_differences(second, first + second) == [(0, 0, 0, 4)]


def test_only_the_changed_words_are_marked():
    rows = "".join(table("total = price * 2\n", "import os\ntotal = cost * 2\n").rows())
    assert re.findall("<mark>(.*?)</mark>", rows) == ["price", "cost"]


def test_an_annotated_line_is_shown_however_far_from_an_edit():
    shown = table(numbered(90), numbered(91), annotations=[Annotation("new", 40, "<b>Here</b>", "uncovered")])
    assert re.search(r'id="fR40" class="number uncovered".*<b>Here</b>', "".join(shown.rows()))
    assert 'id="fR30"' not in "".join(shown.rows())


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        (File(b"a\n"), File(b"a\n", EXECUTABLE), "Was plain file, now executable"),
        (None, File(b"target", SYMLINK), "Symlink"),
        (File(b"a\nb\n"), File(b"a\r\nb\r\n"), "Line endings: were LF, now CRLF"),
        (File(b"a\n"), File(b"\xef\xbb\xbfa\n"), "Encoding: was utf-8, now utf-8 with a BOM"),
        (None, File(b"\0\1"), "Binary file of 2 bytes"),
        (File(b"\0"), File(b"\0\1"), "Binary file: 1 bytes before, 2 after"),
    ],
)
def test_what_lines_cannot_show_is_said(old, new, note):
    assert note in diff_file(old, new).notes


def test_hidden_white_space_is_said_to_be_hidden():
    hidden = diff("if a:\n  b( 1)\n", "if a:\n    b(1)\n", hide_space=True)
    assert (hidden.differences, hidden.notes) == ([], ["Only white space changed, and that is hidden"])


def test_code_is_found_where_it_moved_but_indenting_is_no_move():
    indented = "".join(f"    {line}\n" for line in BLOCK.splitlines())
    moved = survey([("a.py", diff(f"x = 1\n{BLOCK}", "x = 1\n")), ("b.py", diff("", f"\nclass B:\n{indented}"))])
    assert moved.moves == [Move("a.py", 2, "b.py", 3, 3)]
    assert survey([("a.py", diff(BLOCK, f"class B:\n{indented}"))]).moves == []


@pytest.mark.parametrize(
    ("path", "old", "new", "noise"),
    [
        ("uv.lock", "a\n", "b\n", "Generated"),
        ("a.py", "# @generated\na\n", "# @generated\nb\n", "Generated"),
        ("a.py", "a\n", "# @generated\nb\n", ""),
        ("a.py", "a \nb\n", "a\n\nb\n", "White space only"),
        ("a.py", "if a:\n  b\n  c\n", "if a:\n  b\nc\n", ""),
    ],
)
def test_noise(path, old, new, noise):
    assert survey([(path, diff(old, new))]).sizes[path].noise == noise


@pytest.mark.parametrize(
    ("new", "place"),
    [
        ("xyabcdef", (5, 6, True)),
        ("cdef", (1, 2, True)),
        ("abxcdyef", (4, 5, True)),
        ("abefghcd", (7, 8, True)),
        ("abcxdef", (3, 5, False)),
        ("abxyzef", (3, 5, False)),
        ("abef", (3, 3, False)),
        ("a", (1, 1, False)),
        ("", None),
    ],
)
def test_lines_are_followed(new, place):
    assert follow(list("abcdef"), list(new), 3, 4) == place


@pytest.mark.parametrize(
    ("edited", "new_base", "result"),
    [
        ("aXcde", "abcdYZ", "aXcdYZ"),
        ("abcXXde", "Yabce", "YabcXXe"),
        ("aXcde", "aYcde", "aXcde"),
        ("aXcde", "abYde", "aXYde"),
    ],
)
def test_an_edit_is_carried_to_a_new_base(edited, new_base, result):
    assert "".join(rebased(list("abcde"), list(edited), list(new_base))) == result


@pytest.mark.parametrize(
    "text", ["<img src=x>", "![a](https://example.invalid/a.png)", "[a](javascript:b)", "|a|\n|-:|\n|b|", "a\u202eb"]
)
def test_markdown_loads_runs_and_hides_nothing(text):
    assert not re.search('<img|href="javascript|style=|\u202e', markdown_html(text))


@given(st.lists(st.sampled_from(["", "  a", "\tb", "```", "````python", "~~~"]), max_size=5))
def test_any_lines_can_be_suggested(lines):
    assert suggestions_in(f"Try:\n\n{suggestion_block(lines)}") == [lines]
