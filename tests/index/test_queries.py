import json

import pytest

from tests.support.api import create, delete, refusal
from tests.support.checkouts import write
from tests.support.installation import eventually
from tests.support.resolving import files_of

FARM = files_of("""
    --- farm/__init__.py
    from .soil import dig
    --- farm/soil.py
    def dig(depth=1):
        return depth

    def plough():
        return "é" and dig()
    --- farm/tools.py
    from abc import ABC, abstractmethod

    class Tool(ABC):
        @abstractmethod
        def use(self): ...
        def lend(self):
            return self.use()

    class Spade(Tool):
        def use(self): ...

    class Idea(Tool): ...
    --- town/market.py
    from farm.soil import dig as d, plough
    import farm.soil as s

    def sell():
        d()
        s.dig()

    def plan():
        plough()
    --- town/mine.py
    def dig(): ...
    dig()
    --- tests/test_farm.py
    from town.market import plan

    class TestPlan:
        def test_plan(self):
            plan()

    def test_other(): ...
    --- notes.txt
    We dig at dawn.
""")


@pytest.fixture
def farm(project):
    return project(FARM | {"wide.txt": "they dig\r\n".encode("utf-16"), "a.bin": b"\0dig"}, tested=False)


@pytest.fixture
def ask(farm, agent):
    return lambda route, **query: agent.get(f"/repos/{farm.name}/index/{route}", **query)


def rows(answer, *fields):
    return [tuple(row[field] for field in fields) if fields[1:] else row[fields[0]] for row in answer["results"]]


def test_each_query(farm, ask):
    for name in ("farm.dig", "farm.soil.dig", "soil.dig", "farm/soil.py:dig"):
        assert rows(ask("definitions", symbol=name), "symbol", "line", "end_line") == [("farm/soil.py:dig", 1, 2)]
    assert rows(ask("definitions", symbol="Spade.lend"), "symbol") == ["farm/tools.py:Tool.lend"]
    assert ask("references", symbol="dig")["matched"] == ["farm/soil.py:dig", "town/mine.py:dig"]

    calls = ask("references", symbol="farm.dig", kind="call", resolution="static")
    places = [("farm/soil.py", 5, 19), ("town/market.py", 5, 4), ("town/market.py", 6, 6)]
    assert rows(calls, "path", "line", "column") == places
    assert (calls["snapshot"], calls["truncated"]) == (farm.repository.snapshot, False)
    assert ask("references", symbol="farm.dig", limit=1)["truncated"]
    [[target]] = rows(ask("outgoing", path="town/mine.py"), "targets")
    assert target == {"symbol": "town/mine.py:dig", "path": "town/mine.py", "line": 1}

    assert set(rows(ask("impact", symbol="farm.dig", depth=2), "symbol", "hops", "layer")) >= {
        ("farm/soil.py:plough", 1, "same_package"),
        ("town/market.py:sell", 1, "other_package"),
        ("town/market.py:plan", 2, "other_package"),
    }
    assert "town/market.py:plan" not in rows(ask("impact", symbol="farm.dig", depth=1), "symbol")
    assert ("Spade.use", "override") in rows(ask("impact", symbol="Tool.use"), "qualified", "relation")
    assert "Tool.lend" in rows(ask("impact", symbol="Spade.use"), "qualified")
    assert set(rows(ask("members", symbol="Tool"), "relation", "qualified", "of")) >= {
        ("member", "Tool.lend", "farm/tools.py:Tool"),
        ("implementation", "Spade", "farm/tools.py:Tool"),
        ("unimplemented", "Tool.use", "farm/tools.py:Idea"),
    }
    reaching = [("tests/test_farm.py::TestPlan::test_plan", "calls"), ("tests/test_farm.py::test_other", "imports")]
    assert rows(ask("tests", symbol="farm.dig"), "id", "source") == reaching
    assert rows(ask("tests", path="farm/soil.py"), "id", "source") == reaching
    assert ask("tests", path="town/mine.py")["results"] == []

    health = ask("health", path="town")
    assert (health["definitions"], health["definition_coverage"], health["resolution_rate"]) == (3, 1, 1)
    assert [child["path"] for child in health["children"]] == ["town/market.py", "town/mine.py"]
    assert (health["most_referenced"][0]["symbol"], health["staleness"]["files"]) == ("farm/soil.py:dig", 0)


def test_search_and_its_bounds(farm, ask):
    assert rows(ask("search", q="y dig"), "path", "line", "text") == [("wide.txt", 1, "they dig")]
    assert rows(ask("search", q=r"^we D\w+", regex=True, ignore_case=True), "path") == ["notes.txt"]
    assert "a.bin" not in rows(ask("search", q="dig"), "path")
    write(farm.root, {"slow.txt": "a" * 60 + "b\n"})
    assert refusal(ask, "search", q="(a+)+$", regex=True, refresh=True).code == "regex_too_slow"
    assert refusal(ask, "search", q="(", regex=True).code == "regex_invalid"


def test_an_empty_answer_says_why(ask):
    unknown = ask("references", symbol="plow_dawn.dawn")
    assert (unknown["matched"], unknown["suggestions"]["text_hits"][0]["path"]) == ([], "notes.txt")
    assert ask("definitions", symbol="plouhg")["suggestions"]["names"][0] == "plough"
    assert "not in a language" in ask("outgoing", path="notes.txt")["notes"][0]
    assert refusal(ask, "outgoing", path="farm/soyl.py").details["near"][0] == "farm/soil.py"
    assert refusal(ask, "outgoing", path="farm").code == "path_invalid"
    assert refusal(ask, "tests").status == 400


def test_through_a_change(farm, ask, agent, project):
    change = agent.open(farm.name)
    change.edit(delete("town/mine.py"), create("new.py", "def dig(): ...\n"))
    assert rows(ask("definitions", symbol="dig", change=change.id), "path") == ["farm/soil.py", "new.py"]
    assert rows(ask("definitions", symbol="dig"), "path") == ["farm/soil.py", "town/mine.py"]
    foreign = agent.open(project({"a.py": ""}).name)
    assert refusal(ask, "definitions", symbol="dig", change=foreign.id).code == "change_not_found"


def test_refresh_and_the_watcher(farm, ask):
    write(farm.root, {"farm/soil.py": "def till(): ...\n"})
    assert ask("definitions", symbol="till", refresh=True)["total"] == 1
    (farm.root / "new/empty").mkdir(parents=True)
    write(farm.root, {"farm/soil.py": "def harrow(): ...\n"})
    eventually(lambda: ask("definitions", symbol="harrow")["total"])
    write(farm.root, {"new/empty/seed.py": "def sow(): ...\n"})
    eventually(lambda: ask("definitions", symbol="sow")["total"])


def test_the_command_line(server, farm):
    def run(*arguments):
        done = server.cli("index", *arguments, cwd=farm.root)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert "town/market.py:5:4  call d  static  in sell" in run("references", "farm.dig")
    assert "farm/soil.py:dig" in run("health")
    assert run("selfcheck").count("edges hold or follow") == 2
    rebuilt = json.loads(run("rebuild", "--json"))
    assert rebuilt["digest"] == rebuilt["previous_digest"]
