"""An answer says what it leaves out."""

from index.actions import repository_index
from index.queries.graph import impact
from index.queries.selfcheck import selfcheck
from index.queries.symbols import definitions, label
from patchdiff.ledger.models import Repository

FILES = {
    "go.mod": "module farm\n",
    "can.go": "package farm\ntype W interface{ Wet() }\ntype Can struct{}\n"
    "func (c Can) Wet() {}\nfunc f(w W) { w.Wet() }\n",
    "a.py": "class A:\n    def dig(self): return 1\n\ndef guess(x):\n    x.dig()\n\ndef above(y):\n    guess(y)\n",
    "App.vue": "<script>dig()</script>\n",
}


def test_notes_name_what_is_not_followed(project, agent):
    repository = project(FILES, tested=False)

    def notes(route, **query):
        return " ".join(agent.get(f"/repos/{repository.name}/index/{route}", **query)["notes"])

    assert "can.go:W.Wet" in notes("references", symbol="Can.Wet")
    assert "No indexed code" not in notes("references", symbol="Can.Wet")
    assert "not followed further: 1" in notes("impact", symbol="A.dig", depth=2)
    assert "not followed" not in notes("impact", symbol="guess", depth=2)
    assert "Files ending in .vue are not indexed" in notes("references", symbol="above")


def test_an_empty_list_says_what_may_still_reach_the_symbol(project, agent):
    files = {
        "soil.py": "def harrow(): ...\ndef weed(): ...\nclass Spade:\n    def __init__(self): ...\n",
        "main.py": "import soil\ndef go(backend):\n    backend.harrow()\n    [].weed()\nsoil.Spade()\n",
        "bad.py": "def (:\n",
    }
    name = project(files, tested=False).name

    def notes(route="references", **query):
        return " ".join(agent.get(f"/repos/{name}/index/{route}", **query)["notes"])

    for route in ("references", "impact"):
        assert "a receiver that is unknown, at main.py:3." in notes(route, symbol="harrow")
    assert "Calls to soil.py:Spade may end up here" in notes(symbol="Spade.__init__")
    unused = [symbol for symbol in ("harrow", "Spade.__init__", "weed") if "No indexed code" in notes(symbol=symbol)]
    assert unused == ["weed"]
    assert "which may hide references: 1, as bad.py." in notes(symbol="weed")
    assert "of these kinds: call." in notes(symbol="Spade", kind="calls")
    assert "kinds" not in notes(symbol="Spade", kind="call")


def test_selfcheck_holds_for_a_parameter_that_callers_settle(project):
    files = {f"other_{number}.py": "x = 1\n" for number in range(12)}
    files["a.py"] = "class Spade:\n    def use(self): return 1\ndef work(tool): tool.use()\nwork(Spade())\n"
    assert selfcheck(repository_index(project(files, tested=False).repository))["status"] == "passed"


def test_a_full_name_means_the_class_and_not_its_file(project):
    files = {"Farm/Plot.php": "<?php\nnamespace Farm;\nclass Plot {}\n", "src/org/farm/Bed.java": "class Bed {}\n"}
    index = repository_index(project(files, tested=False).repository)
    found = [label(index, symbol) for name in ("Farm\\Plot", "org.farm.Bed") for symbol in definitions(index, name)]
    assert found == ["Farm/Plot.php:Plot", "src/org/farm/Bed.java:Bed"]


def test_a_walk_that_ran_out_of_time_is_cut_and_not_kept(project):
    name = project({"a.py": "def a(): ...\ndef b(): a()\ndef c(): b()\n"}, tested=False).name
    index = repository_index(Repository.objects.get(name=name))
    cut, whole = (impact(index, definitions(index, "a"), 2, seconds) for seconds in (-1, 60))
    assert [(len(one.affected), one.truncated) for one in (cut, whole)] == [(1, True), (2, False)]


def test_tests_in_languages_matched_by_name(project, agent):
    files = {
        "src/lib.rs": "fn rake() {}\n#[test]\nfn rakes() { rake(); }\n",
        "src/main/java/A.java": "class A { void sow() {} }\n",
        "src/test/java/ATest.java": "class ATest { @Test void sows() { new A().sow(); } }\n",
    }
    route = f"/repos/{project(files, tested=False).name}/index/tests"
    found = [row["id"] for symbol in ("rake", "sow") for row in agent.get(route, symbol=symbol)["results"]]
    assert found == ["src/lib.rs::rakes", "src/test/java/ATest.java::ATest.sows"]
