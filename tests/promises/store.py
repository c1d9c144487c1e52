"""Makes a stored database, once for each release: python -m tests.promises.store NAME

It is a backup of a throw-away installation, with what that installation answered over REST. Its log has every
operation and patch format, because replay runs the installed code: a later version has to read them all the same way.
"""

import base64
import json
import lzma
import re
import shutil
import sys
from pathlib import Path

from tests.support.api import SCHEMA, Api, Change, Refused, create, delete, match, modify, refusal, rename
from tests.support.checkouts import git, make_checkout, write
from tests.support.installation import Installation

STORED = Path(__file__).with_name("stored")
# Paths end up in the data, so they are the same wherever it is made.
SCRATCH = Path("/tmp/patchdiff-stored")
# These answers are worked out anew, from the checkout or by rules that may improve. All others are stored data.
COMPUTED = re.compile(r"/(checks|verifier-pack|archive|index/\w+)$")
TANK = '''class Tank:
    """Holds water."""

    def fill(self, litres):
        self.level = litres

    def drain(self):
        self.level = 0

    def leak(self):
        self.level -= 1
'''
TEST = "import unittest\n\nfrom calc import *\n\n\nclass Calc(unittest.TestCase):\n    def test_add(self):\n"
FILES = {
    "calc.py": "def add(a, b):\n    return a + b\n",
    "test_calc.py": f"{TEST}        self.assertEqual(add(1, 2), 3)\n",
    "tank.py": TANK,
    "pump.ts": "export function pump(n: number) {\n  return n;\n}\n",
    "valve.go": "package valve\n\nfunc Open() int {\n\treturn 1\n}\n",
    "settings.json": '{"size": 1, "name": "tank"}\n',
    "windows.txt": b"\xef\xbb\xbfone\r\ntwo\r\n",
    "latin.py": b"# coding: latin-1\nNAME = 'caf\xe9'\n",
    "picture.bin": bytes(range(256)),
    **{f"{name}.txt": "one\ntwo\nthree\n" for name in "abcdefgh"},
}
PATCHES = [
    "--- d.txt.orig\n+++ d.txt\n@@ -1,3 +1,3 @@\n one\n-two\n+plain\n three\n",
    "*** Begin Patch\n*** Update File: e.txt\n@@\n one\n-two\n+envelope\n*** Add File: new.txt\n+new\n*** End Patch\n",
    "Here it is:\n\nf.txt\n```\n<<<<<<< SEARCH\ntwo\n=======\nblock\n>>>>>>> REPLACE\n```\n",
]
PLAN = {
    "capabilities": [{"id": "C1", "claim": "double doubles", "tests": ["test_calc.Calc.test_double"]}],
    "actions": [
        {"path": "calc.py", "symbol": "double", "capability": "C1", "reason": "required", "confidence": "high"},
        {"path": "test_calc.py", "capability": "C1", "reason": "test", "confidence": "high"},
    ],
    "not_doing": [{"what": "triple", "why": "no one asked"}],
}


def symbol(op, path, name, **fields):
    return {"op": op, "path": path, "symbol": name, "expected_target_version": 0, **fields}


def git_patch(root):
    write(root, {"picture.bin": bytes(range(255, -1, -1)), "g.txt": None, "moved.txt": FILES["g.txt"]})
    (root / "h.txt").chmod(0o755)
    git(root, "add", "-A")
    patch = git(root, "diff", "--cached", "--binary", "-M")
    git(root, "reset", "-q", "--hard")
    return base64.b64encode(patch).decode()


def every_edit(change, root):
    span = {"op": "span", "path": "c.txt", "start": 4, "end": 7, "expected_text": "two", "replace": "2"}
    change.get("/file", path="windows.txt")
    change.edit(match("windows.txt", "one\ntwo", "one\n½"), match("latin.py", "café", "thé"), client_request_id="one")
    change.edit(create("run.sh", "#!/bin/sh\n", executable=True), delete("a.txt"), rename("b.txt", "sub/b.txt"))
    change.edit(span | {"expected_target_version": 0}, model_requested="asked", model_served="served")
    change.post("/checkpoints", layer="files")
    change.edit(
        symbol("replace_symbol", "tank.py", "Tank.fill", text="    def fill(self):\n        self.level = 9\n"),
        symbol("insert_before_symbol", "tank.py", "Tank", text="FULL = 9\n\n\n"),
        symbol("insert_after_symbol", "tank.py", "Tank.drain", text="\n    def peek(self):\n        return 0\n"),
        symbol("insert_line", "tank.py", "Tank.drain", line_contains="level = 0", text="        self.dry = True\n"),
        symbol("delete_symbol", "tank.py", "Tank.leak"),
        symbol("replace_body", "pump.ts", "pump", text="  return n * 2;\n"),
        symbol("replace_body", "valve.go", "Open", text="\treturn 2\n"),
        symbol("delete_symbol", "settings.json", "name"),
    )
    for text in PATCHES:
        change.edit({"op": "patch", "text": text})
    change.edit({"op": "patch", "base64": git_patch(root)})
    mistake = change.edit(modify("c.txt", "wrong\n", version=1))["pdcp_log_id"]
    change.post(f"/transactions/{mistake}/undo")
    refusal(change.edit, match("calc.py", "absent", ""))
    change.post("/dead-ends", what="Match what is absent", why="It is absent")


def a_whole_round(change, reviewer):
    change.post("/context")
    test = "\n    def test_double(self):\n        self.assertEqual(double(4), 8)\n"
    source = FILES["calc.py"] + "\n\ndef double(n):\n    return n + 2\n"
    failed = change.verify(modify("calc.py", source), modify("test_calc.py", FILES["test_calc.py"] + test))
    assert failed["status"] == "failed", failed
    passed = change.verify(match("calc.py", "n + 2", "n * 2", version=1))
    assert passed["capabilities"][0]["status"] == "proven", passed
    question = change.post("/ambiguities", text="Floats too?", options=["Yes", "No"])["id"]
    seen = change.by(reviewer)
    seen.post(f"/ambiguities/{question}/answer", message="Yes")
    thread = seen.post("/threads", path="calc.py", line=6, body="Why not `n + n`?")["id"]
    change.post(f"/threads/{thread}/comments", body="It reads better.")
    reviewer.send("PUT", f"{change.path}/threads/{thread}/resolution", {"resolved": True})
    seen.accept()
    seen.post("/publish")


def fill(server, root):
    added = server.cli("repo", "add", root, "--name", "stored", "--python", "/usr/bin/python3")
    assert added.returncode == 0, added.stderr
    agent, lead = (Api(server.url, server.token(name, name)) for name in ("agent", "lead"))
    lead.post("/repos/stored/lessons", text="Keep functions small.")
    every_edit(agent.open("stored", "Every edit"), root)
    branch = agent.open("stored", "Drop a file")
    branch.verify(delete("d.txt"))
    branch.by(lead).accept()
    branch.by(lead).post("/publish", mode="branch")
    a_whole_round(doubling := agent.open("stored", "Double", requirement="Add double to calc", plan=PLAN), lead)
    Change(agent, doubling.post("/revert")["id"]).verdict()
    assert server.cli("audit", "checkpoint").returncode == 0
    return lead


def answers_of(lead):
    """Of every call that reads and needs no query, for each change."""
    answers = {}
    for template, calls in SCHEMA["paths"].items():
        template = template.removeprefix("/api/v1").replace("{name}", "stored")
        for path in dict.fromkeys(template.replace("{id}", str(number)) for number in range(1, 5)):
            if "get" in calls and "{" not in path and not COMPUTED.search(path) and not path.startswith("/trail"):
                try:
                    answers[path] = answer_at(lead, path)
                except Refused:
                    continue
    return answers


def answer_at(api, path):
    answer = api.get(path)
    text = json.dumps(answer.decode(errors="backslashreplace") if isinstance(answer, bytes) else answer)
    return json.loads(text.replace(api.url, ""))


def main(name):
    SCRATCH.mkdir(mode=0o755)
    server = Installation(SCRATCH / "home")
    server.environment |= {"LOGNAME": "lead"}
    try:
        lead = fill(server.start(), make_checkout(SCRATCH / "stored", FILES))
        kept = {"answers": answers_of(lead)}
        assert server.cli("backup", SCRATCH / "backup.tar").returncode == 0
        STORED.mkdir(exist_ok=True)
        (STORED / f"{name}.tar.xz").write_bytes(lzma.compress((SCRATCH / "backup.tar").read_bytes()))
        (STORED / f"{name}.json.xz").write_bytes(lzma.compress(json.dumps(kept).encode()))
    finally:
        server.stop()
        shutil.rmtree(SCRATCH)


if __name__ == "__main__":
    main(sys.argv[1])
