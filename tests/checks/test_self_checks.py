import pytest

from review.checks.formatting import restore_formatting
from review.checks.scope import revert_outside_plan
from tests.support.checking import Moved, table, view_of

FARM = '''import os


class Farm:
    def dig(self, depth):
        note = """a  b"""
        return depth + 1

    def sow(self):
        return 'oats'


def reap(farm):
    return farm.sow()


def rest():
    return reap(Farm())
'''
BASE = {"farm.py": FARM, "a.ts": "export function f(a) {\n  g(a)\n  return a\n}\n", "a.yml": "a:\n  b: 1\n"}
DIG, SOW, REAP = ("depth + 1", "depth + 2"), ("oats", "rye"), "def reap(farm):\n    return farm.sow()\n\n\n"


def line(text):
    return {"farm.py": ("    return farm", f"    {text}\n    return farm")}


def edited(path, old, new, expected):
    return {path: f"{new}\n"}, expected, {"base": {path: f"{old}\n"}}


test_leftovers = table(
    "leftovers",
    BASE,
    {
        "placeholder": ({"farm.py": (REAP, "# ... other functions stay as they are ...\n")}, "placeholder block"),
        "a stub": (line("# TODO: implement this"), "placeholder confirm farm.py:14"),
        "left to the reader": ({"a.ts": ("g(a)", "g(a) // Add your retry logic here\n")}, "placeholder confirm"),
        "an honest note": (line("# TODO: implement caching once the farm is large"), ""),
        "a real ellipsis": ({"farm.py": ("return 'oats'", "...")}, ""),
        "breakpoint": (line("breakpoint()"), "leftover confirm farm.py:14"),
        "in a string": (line("x = 'breakpoint() # noqa'"), ""),
        "debugger": ({"a.ts": ("g(a)", "debugger")}, "leftover confirm"),
        "debug print": (line("print('DEBUG', farm)"), "leftover confirm"),
        "print": ({"a.ts": ("g(a)", "console.log(a)")}, "leftover note"),
        "go print": ({"a.go": "package a\nfunc f() { fmt.Println(1) }\n"}, "leftover note"),
        "a program prints": ({"scripts/a.py": "print(1)\n"}, ""),
        "backup": ({"farm.py.orig": "x"}, "leftover confirm"),
        "no backup": ({"farm/debug.py": "x = 1\n", "template.py": ""}, ""),
        "commented out": (line("# farm.dig(3)"), "leftover note"),
        "prose": (line("# return early if the farm is empty"), ""),
        "ignore": (line("x = 1  # type: ignore"), "suppression_added note"),
        "cast": ({"a.ts": ("g(a)", "g(a as any)")}, "suppression_added note"),
        "as const": ({"a.ts": ("g(a)", "g([1] as const)")}, ""),
        "whole file": ({"a.ts": ("export", "// @ts-nocheck\nexport")}, "suppression_added confirm"),
        "an edit within a cast": edited("b.ts", "g(f(1) as any)", "g(f(2) as any)", ""),
        "another type": edited("b.ts", "g(a as A)", "g(a as any)", "suppression_added note"),
        "a second cast": edited("b.ts", "g(a as any)", "g(a as any, b as any)", "suppression_added note"),
        "within Python's cast": edited("b.py", "x = cast(int, 1)", "x = cast(int, 2)", ""),
        "an ignore gains a reason": edited("b.py", "x = 1  # noqa: E1", "x = 2  # noqa: E1  # Why", ""),
        "an ignore is narrowed": edited("b.py", "x = 1  # type: ignore", "x = 1  # type: ignore[misc]", ""),
        "an ignore is widened": edited("b.py", "x = 1  # noqa: E1", "x = 1  # noqa", "suppression_added note"),
        "from a line to the file": edited("b.py", "x = 1  # noqa", "# ruff: noqa", "suppression_added confirm"),
    },
)

PLAN = {"capabilities": [{"id": "C1", "claim": "Digs"}], "actions": [{"path": "farm.py", "symbol": "Farm.dig"}]}
TWO = {
    "capabilities": [{"id": "C1", "claim": "Digs"}, {"id": "C2", "claim": "Sows"}],
    "actions": [{"path": "farm.py", "symbol": s, "capability": c} for s, c in (("dig", "C1"), ("sow", "C2"))],
}
USED = {"base": {"use.py": "from farm import Farm\nFarm().dig(1)\n"}}
PLANNED = USED | {"plan": PLAN}
HELPER = [("depth + 1", "deeper(depth)"), ("def rest", "def deeper(n):\n    return n\n\n\ndef rest")]
test_scope = table(
    "scope",
    BASE,
    {
        "as planned": ({"farm.py": [DIG, ("import os", "import re")]}, "", PLANNED),
        "other symbol": ({"farm.py": [DIG, SOW]}, "outside_plan confirm farm.py:9 ~ `Farm.sow`", PLANNED),
        "other file": ({"farm.py": DIG, "a.yml": ("1", "2")}, "outside_plan confirm a.yml", PLANNED),
        "its helper": ({"farm.py": HELPER}, "", PLANNED),
        "no plan": ({"farm.py": [DIG, SOW]}, "", USED),
        "not done": ({"farm.py": DIG}, "capability_without_hunk confirm ~ C2", USED | {"plan": TWO}),
        "done, by its tag": ({"farm.py": DIG}, "", USED | {"plan": TWO, "tagged": {"C2"}}),
        "all done": ({"farm.py": [DIG, SOW]}, "", USED | {"plan": TWO}),
        "no caller": ({"farm.py": DIG}, "unused_symbol note ~ Farm.dig"),
        "large": ({"b.txt": "x\n" * 801}, "diff_too_large confirm"),
        "large, but generated": ({"yarn.lock": "x\n" * 801}, ""),
    },
)


@pytest.mark.parametrize(
    "strays",
    [
        [SOW],
        [(REAP, "")],
        [(REAP, ""), ("def rest():\n    return reap(Farm())\n", "")],
        [("def rest", "# Why.\ndef idle():\n    pass\n\n\ndef rest")],
        [("Farm())\n", "Farm())\n\n\ndef a():\n    pass\n\n\ndef b():\n    pass\n")],
        [("\n    def sow(self):\n        return 'oats'\n", "")],
        [("def reap", "def harvest"), SOW],
    ],
)
def test_reverting_leaves_only_what_was_planned(strays):
    view = view_of(BASE, {"farm.py": [DIG, *strays], "new.py": "", "b.ts": Moved("a.ts"), "a.yml": None}, plan=PLAN)
    files = {path: file and file.content.decode() for path, file in revert_outside_plan(view).items()}
    assert files == BASE | {"farm.py": FARM.replace(*DIG), "new.py": None, "b.ts": None}


NOISE = [("'oats'", '"oats"'), ("reap(Farm())", "reap(\n        Farm(),\n    )"), ("self, depth", "self,depth")]
CRLF = FARM.replace(*DIG).replace("\n", "\r\n").encode()
test_formatting = table(
    "formatting",
    BASE,
    {
        "a little": ({"farm.py": [DIG, NOISE[0]]}, "format_noise note ~ 2 of 4 changed lines (50%)"),
        "much": ({"farm.py": [DIG, *NOISE, ("os\n", "os \n")]}, "format_noise confirm"),
        "line ends": ({"farm.py": CRLF}, "format_noise confirm ~ from LF to CRLF"),
        "tabs": ({"farm.py": FARM.replace("    ", "\t")}, "format_noise confirm ~ to tabs; format_noise confirm"),
        "within a string": ({"farm.py": ("a  b", "a b")}, ""),
        "indentation with a meaning": ({"farm.py": ("    def sow(self):\n    ", "def sow(self):\n")}, ""),
        "wrapped in a block": ({"a.ts": ("  g(a)\n", "  if (a) {\n    g(a)\n  }\n")}, ""),
        "yaml": ({"a.yml": ("  b", "b")}, ""),
    },
)


@pytest.mark.parametrize("edit", [[DIG, *NOISE], CRLF])
def test_restoring_leaves_only_what_has_a_meaning(edit):
    [file] = restore_formatting(view_of(BASE, {"farm.py": edit, "a.yml": ("  b", "    b")})).values()
    assert file.content.decode() == FARM.replace(*DIG)
