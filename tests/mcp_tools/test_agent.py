"""The `agent` profile, through the official client."""

from review.audit.rows import row_breaks
from tests.support.api import Change, match, refusal
from tests.support.checkouts import CALCULATOR, write
from tests.support.mcp import over_http, over_stdio

HALVE = match("calc.py", "n // 2", "n / 2")


def verdict(tools, reply):
    while reply["status"] in ("queued", "running"):
        reply = tools.wait()
    return reply


def test_a_small_fix_takes_three_calls_and_then_a_round_of_review(server, project, agent, reviewer):
    made = project(CALCULATOR)
    with over_stdio(server, agent, "--repo", made.name, mode="legacy") as tools:
        read = tools.read(symbol="half")
        assert (read["text"], read["version"]) == ("def half(n):\n    return n // 2\n", 0)
        assert tools.edit(intent="Halve exactly", operations=[HALVE])["versions"] == {"calc.py": 1}
        passed = tools.submit(requirement="Half of 3 is 1.5")
        # Only a machine so busy that two tests take 45 s needs the fourth call.
        passed = verdict(tools, passed)
        assert len(tools.called) <= 4
        assert (passed["status"], passed["tests"]["fixed"]) == ("passed", ["test_calc.py::test_half"])
        assert len(str(passed)) < 1000
        assert tools.submit()["deduplicated"]
        assert tools.wait(wait_seconds=0)["status"] == "waiting"

        change = Change(reviewer, read["change"])
        assert (change.get()["title"], change.get()["requirement"]) == ("Halve exactly", "Half of 3 is 1.5")
        assert refusal(agent.send, "PATCH", change.path, {"title": "Something else"}).code == "wrong_state"
        change.post("/threads", path="calc.py", line=6, body="```suggestion\n    return n / 2.0\n```")
        change.review("request_changes", message="Be explicit")
        heard = tools.wait()
        [thread] = heard["threads"]
        assert (heard["reviews"][0]["message"], thread["at"]) == ("Be explicit", "calc.py:6")
        assert tools.wait(after=heard["cursor"], wait_seconds=0)["status"] == "waiting"
        tools.answer(thread=thread["thread"], body="Will do")
        assert tools.wait()["reviews"][0]["message"] == "Be explicit"
        assert tools.answer(apply=thread["comments"][0]["id"])["versions"] == {"calc.py": 2}
        assert verdict(tools, tools.submit())["revision"] == 2
        reviewer.send("PUT", f"{change.path}/threads/{thread['thread']}/resolution", {"resolved": True})
        change.accept()
        change.post("/publish")
        assert tools.wait()["state"] == "published"
        assert "n / 2.0" in (made.root / "calc.py").read_text()
        assert tools.rejected("edit", intent="Late", operations=[HALVE])["code"] == "change_closed"
        assert tools.read(path="calc.py")["change"] > change.id
    assert list(row_breaks(change.id, was_purged=False)) == []


def test_looking_up_and_reading_are_bounded_and_lose_nothing(project, agent):
    long = "".join(f"value_{n} = {n}\n" for n in range(3000))
    shapes = "class Box:\n    @property\n    def size(self): ...\n    @size.setter\n    def size(self, n): ...\n"
    files = {"lib/long.py": long, "lib/wide.txt": "x" * 30_000, "lib/deep/logo.bin": b"\0\1", "lib/shapes.py": shapes}
    made = project(CALCULATOR | files | {"lib/twin.py": "def add(): ...\n"}, tested=False)
    with over_http(agent, repo=made.name) as tools:

        def found(kind, query="", **rest):
            return tools.lookup(kind=kind, query=query, **rest)["results"]

        assert found("definitions", "half") == ["calc.py:5-6 function half: def half(n)"]
        assert "test_calc.py:9 call in test_half" in found("references", "half")
        assert {"test_calc.py:1 the module, hop 1", "test_calc.py:8 test_half, hop 1"} <= {*found("impact", "half")}
        assert found("tests", "half")[0] == "test_calc.py::test_half (calls)"
        assert "Box.size" in found("members", "Box")[0]
        assert found("regex", r"n /+ 2") == ["calc.py:6: return n // 2"]
        assert found("files") == ["calc.py", "lib/ (5)", "test_calc.py"]
        assert found("files", path="lib/deep") == found("files", "*.bin") == ["lib/deep/logo.bin"]
        assert "half" in str(tools.lookup(query="halve")["suggestions"])
        many = tools.lookup(kind="text", query="value_", path="lib")
        assert (many["total"], len(many["results"]), many["more"]) == (3000, 40, "Call again with offset=40.")
        assert found("text", "value_", offset=40)[0] == "lib/long.py:41: value_40 = 40"
        assert agent.get("/changes", repo=made.name)["total"] == 0

        text = ""
        while "more" in (part := tools.read(path="lib/long.py", start_line=text.count("\n") + 1)):
            text += part["text"]
            assert len(part["text"]) <= 20_000 and f"start_line={text.count(chr(10)) + 1}" in part["more"]
        assert text + part["text"] == long and part["lines"].endswith("-3000, the file's end")
        assert "offset=20000" in tools.read(path="lib/wide.txt")["more"]
        assert tools.read(path="lib/wide.txt", offset=20_000)["text"] == "x" * 10_000
        assert tools.read(path="lib/deep/logo.bin")["binary"]
        assert "ends before" in tools.read(path="calc.py", start_line=99)["more"]
        assert tools.read(path="calc.py", show="outline")["outline"] == ["1-2 function add", "5-6 function half"]
        assert tools.read(path="lib/shapes.py", symbol="size")["text"] == shapes.partition("\n")[2]
        assert tools.rejected("read", symbol="add")["details"]["candidates"] == ["calc.py:add", "lib/twin.py:add"]
        assert tools.rejected("read", path="calc.py", symbol="halve")["code"] == "symbol_not_found"
        assert "calc.py" in tools.rejected("read", path="calk.py")["details"]["near"]
        assert tools.rejected("read", path="lib/deep")["details"]["near"] == ["lib/deep/logo.bin"]
        assert tools.rejected("read", path="x" * 100_000)["code"] == "argument_invalid"
        assert tools.rejected("lookup", kind="regex", query="(")["code"]


def test_planning_trying_asking_and_taking_over(project, agent, reviewer, client_for):
    made = project(CALCULATOR)
    with over_http(agent, repo=made.name) as tools:
        assert tools.rejected("submit")["code"] == "no_change"
        draft = tools.plan(draft_for=["add=add(a, b, c)"])["draft"]
        assert "test_calc.py" in {action["path"] for action in draft["actions"]}
        claim = {"id": "C1", "claim": "Halves are exact", "tests": ["test_calc.py::test_half"]}
        planned = tools.plan(capabilities=[claim], actions=[{"path": "calc.py", "symbol": "half", "capability": "C1"}])
        assert (planned["plan_version"], planned["risk"]) == (1, "low")
        tools.plan(migration_note="Halves may be fractions now")
        kept = tools.plan()
        assert (kept["capabilities"][0]["claim"], kept["actions"][0]["symbol"]) == ("Halves are exact", "half")
        assert kept["migration_note"] == "Halves may be fractions now"

        wrong = {"op": "replace_body", "path": "./calc.py", "symbol": "add", "text": "    return a - c\n"}
        wrong |= {"version": 0}
        assert "+    return a - c" in tools.edit(intent="Try", operations=[wrong], preview=True)["diff"]
        tools.edit(intent="Try", operations=[wrong])
        checked = tools.check()
        assert (checked["status"], checked["findings"][0]["code"]) == ("failed", "undefined_name")
        assert tools.rejected("edit", intent="Stale", operations=[HALVE])["details"]["current_version"] == 1
        last = tools.edit(intent="Try", operations=[match("calc.py", "- c", "- b", 1)])["pdcp_log_id"]
        tried = tools.test(tests=["test_calc.py::test_add"], wait_seconds=0)
        while tried["status"] in ("queued", "running"):
            tried = tools.test(run=tried["run"])
        assert tried["tests"]["regressions"] == ["test_calc.py::test_add"]
        assert "assert -1 == 3" in tools.read(log=tried["logs"][0])["text"]
        tools.edit(undo=last)
        assert "a - c" in tools.read(show="diff")["text"]
        tools.edit(fix=next(found["fix"] for found in tools.check()["findings"] if found["code"] == "outside_plan"))
        assert tools.read(show="diff")["text"] == ""
        tools.plan(dead_end={"what": "Subtracting", "why": "Sums must stay"})

        patch = "calc.py\n<<<<<<< SEARCH\n    return n // 2\n=======\n    return n / 2\n>>>>>>> REPLACE\n"
        tools.edit(intent="Halve exactly", patch=patch, capability="C1")
        write(made.root, {"calc.py": CALCULATOR["calc.py"].replace("n // 2", "n >> 1") + "# More\n" * 400})
        conflict = tools.rejected("edit", rebase=True)["details"]
        assert "text" not in conflict["conflicts"][0] and "n >> 1" in conflict["conflicts"][0]["hunks"][0]["new_base"]
        tools.edit(rebase=True, onto=conflict["onto"], resolutions=[{"path": "calc.py", "take": "change"}])

        asked = tools.ask(text="Floats or fractions?", options=["Floats", "Fractions"])
        Change(reviewer, asked["change"]).post(f"/ambiguities/{asked['question']}/answer", message="Floats")
        assert tools.wait()["answers"][0]["answer"]["message"] == "Floats"
        tools.answer(body="Floats it is")
        second = tools.edit(intent="Another task", operations=[HALVE | {"match": "n >> 1"}], new_change=True)
        assert second["change"] > asked["change"]

    with over_http(client_for("successor", "agent"), repo=made.name) as tools:
        assert [row.partition(": ")[2] for row in tools.resume()["open_changes"]] == ["Another task", claim["claim"]]
        told = tools.resume(change=asked["change"])
        assert told["dead_ends"] == [{"what": "Subtracting", "why": "Sums must stay"}]
        assert told["capabilities"][0]["status"] == "written" and told["next_action"]
        assert tools.read(path="calc.py")["version"] == told["versions"]["calc.py"]
