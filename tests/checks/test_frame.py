from review.checks.plan import Action
from review.checks.registry import RULES
from review.checks.rule import MAX_FILES_KEPT_PARSED, Kind, file_rule, rule
from review.checks.run import run_rules
from review.checks.weakened_tests import pairing
from tests.support.checking import Moved, table, view_of

BASE = """
--- farm.py
class Farm:
    def dig(self):
        return 1

    def sow(self):
        return 2
--- broken.py
def half(:
"""
SEEN = Kind("seen", "note", "", "")

test_syntax = table(
    "syntax",
    BASE,
    {
        "open bracket": ({"farm.py": ("return 1", "return (1")}, "syntax_error block farm.py"),
        "sound edit": ({"farm.py": ("return 1", "return (1)")}, ""),
        "json": ({"package.json": '{"a": 1,}'}, "syntax_error block package.json:1"),
        "json with comments": ({"tsconfig.json": '{"a": 1, // one\n}'}, ""),
        "yaml": ({"conf.yaml": "a: [\n"}, "syntax_error block conf.yaml"),
        "toml": ({"pyproject.toml": "[project\n"}, "syntax_error block pyproject.toml:1"),
        "a template": ({"app.json": '{"port": {{ port }}}'}, ""),
        "a broken sample": ({"tests/cut.json": "{", "testdata/cut.yaml": "a: ["}, ""),
        "an old error moves": ({"b.py": Moved("broken.py", ("def", "x = 1\ndef"))}, ""),
    },
)


def test_changed_definitions_ignore_layout():
    view = view_of(BASE, {"farm.py": [("return 1", "return  1  # one"), ("sow", "reap")]})
    changed = [(found.either.qualified, bool(found.old), bool(found.new)) for found in view.definitions]
    assert changed == [("Farm", True, True), ("Farm.reap", False, True), ("Farm.sow", True, False)]
    [file] = view.files
    assert list(file.added) == [3, 5]
    assert view_of({"a.txt": "a\nb\nc\n"}, {"a.txt": b"a\r\nc\r\n"}).files[0].touched == {2}
    assert file.new.definitions[file.new.definition_at(3)].qualified == "Farm.dig"


def test_a_rule_that_breaks_down_leaves_a_gap_and_the_others_go_on():
    @file_rule("the luck", SEEN)
    def unlucky(change, file):
        yield SEEN.found(str(1 / len(file.old.lines)), file.path)

    checked = run_rules(view_of(BASE, {"a.py": "x = 1\n", "farm.py": ("1", "3")}), [unlucky])
    assert [gap.what for gap in checked.unfinished] == ["the luck in a.py"]
    assert [found.path for found in checked.findings] == ["farm.py"]


def test_each_rule_that_has_no_time_left_is_named():
    rules = [rule(what, SEEN)(lambda change: [SEEN.found("")]) for what in ("one", "two")]
    checked = run_rules(view_of(BASE, {}, deadline=0), rules)
    assert ([gap.what for gap in checked.unfinished], checked.findings) == (["one", "two"], [])


def test_a_large_change_does_not_keep_its_syntax_trees():
    files = {f"test_{n}.py": "def test_it():\n    assert 1\n" for n in range(MAX_FILES_KEPT_PARSED + 1)}
    view = view_of(files, dict.fromkeys(files, ("1", "1  # noqa")) | {"test_0.py": ("1", "2")})
    assert [found.path for found in run_rules(view, RULES).findings if found.severity == "block"] == ["test_0.py"]
    assert [pair.old.path for pair in pairing(view).pairs] == ["test_0.py"]
    assert not any("_parsed" in vars(side) for file in view.files for side in (file.old, file.new))


def test_what_an_action_covers():
    paths = ["a/b.py", "a/c/d.py", "ab.py", "app/[id].ts"]
    covered = {own: [p for p in paths if Action(own).covers_path(p)] for own in ("a/", "a/*.py", "**/d.py", paths[3])}
    assert list(covered.values()) == [paths[:2], paths[:1], paths[1:2], paths[3:]]
    names = ["Farm", "Farm.dig", "Farm.dig.inner", "Farm.digger"]
    assert [name for name in names if Action("", "dig").covers_symbol(name)] == names[1:3]
