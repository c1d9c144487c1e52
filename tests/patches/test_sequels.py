"""`- text` below a hunk: a list in a reply, or a removal."""

from tests.support.patching import check, diff, table

FILE = {"f": "a\n\n x\nb\n"}
WITHOUT = {"f": "A\n\nb\n"}
CHANGE = "-a\n+A\n"


@table(
    {
        "no counts": (FILE, diff(f"@@\n{CHANGE}\n- x\n"), WITHOUT),
        "undercounted": (FILE, diff(f"@@ -1 +1 @@\n{CHANGE}\n- x\n"), WITHOUT),
        "with context below": (FILE, diff(f"@@\n{CHANGE}\n- x\n b\n"), WITHOUT),
        "with a real list below": (FILE, diff(f"@@\n{CHANGE}\n- x\n\n- Renamed a\n"), WITHOUT),
        "in a CRLF file": ({"f": "a\r\n\r\n x\r\n"}, diff(f"@@\n{CHANGE}\n- x\n"), {"f": "A\r\n\r\n"}),
        "before another file": (
            FILE | {"g": "a\n"},
            diff(f"@@\n{CHANGE}\n- x\n") + diff(f"@@\n{CHANGE}", "g"),
            WITHOUT | {"g": "A\n"},
        ),
        "a YAML separator": ({"f": "a\n\n---\nb\n"}, diff(f"@@\n{CHANGE}\n----\n"), WITHOUT),
        "further down": ({"f": "a\nb\n x\n"}, diff(f"@@\n{CHANGE}\n- x\n"), "patch_malformed"),
        "below a line that lost its sign": ({"f": "a\nb\n x\n"}, diff(f"@@\n{CHANGE}b\n- x\n"), "patch_malformed"),
        "beside a removal that misfits": (FILE, diff(f"@@\n{CHANGE}\n- x\n- y\n"), "patch_malformed"),
        "a real list": (FILE, diff(f"@@\n{CHANGE}\n- Renamed a\n"), {"f": "A\n\n x\nb\n"}),
        "a real rule": ({"f": "a\nb\n--\n"}, diff(f"@@\n{CHANGE}\n---\n"), {"f": "A\nb\n--\n"}),
    }
)
def test_a_removal_is_never_taken_for_prose(before, edit, expected):
    check(before, edit, expected)
