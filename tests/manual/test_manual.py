"""The manual's commands run, in a copy of the demo's shop, and the names that it uses exist."""

import json
import os
import re
import shlex
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from patchdiff.server.programs import conda_prefix
from tests.support.checkouts import make_checkout
from tests.support.installation import PROJECT

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"(?:<!-- Not run by the tests: (.+?) -->\n)?```(sh|console)\n(.*?)```", re.S)
CALL = re.compile(r"""(?:^(?:\w+=\S+ )?|[$|] |\$\(|/bin/)patchdiff ([a-z][^'"\n)]*)""", re.M)
COMMANDS = json.loads((PROJECT / "docs/schemas/commands.json").read_text())
# Each builds on those before it, as a reader would meet them.
ORDER = ["operating", "index", "agents", "plans", "context", "reviewing", "loop", "team", "leading", "ledger"]
FIX = "--- a/shop/refunds.py\n+++ b/shop/refunds.py\n@@ -1 +1 @@\n-{0}Giving money back.{0}\n+{0}Refunds.{0}\n"


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        said = {"message": {"role": "assistant", "content": FIX.format('"""')}, "finish_reason": "stop", "index": 0}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"model": asked["model"], "choices": [said]}).encode())


@pytest.fixture
def endpoint():
    with HTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def blocks_to_run(page):
    return [(kind, text) for excuse, kind, text in BLOCK.findall(page.read_text()) if not excuse]


def test_the_commands_run(fresh, tmp_path, endpoint):
    assert {page.stem for page in PAGES if blocks_to_run(page)} == set(ORDER)
    shop = PROJECT / "review/demo/shop"
    files = {path.relative_to(shop): path.read_text() for path in shop.rglob("*") if path.suffix in (".py", ".ini")}
    files[Path("pytest.ini")] += "addopts = --disable-plugin-autoload\n"
    root = make_checkout(tmp_path / "shop", files)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}:{conda_prefix() / 'bin'}"
    environment = fresh.start().environment | {"PATH": path, "HOME": str(tmp_path), "ENDPOINT": endpoint}
    environment["no_proxy"] = "127.0.0.1"
    for name in ORDER:
        if name == "loop":
            [manifest] = re.findall(r"```yaml\n(.*?)```", (PROJECT / "docs/loop.md").read_text(), re.S)
            (root / "manifest.yaml").write_text(manifest)
        for kind, text in blocks_to_run(PROJECT / "docs" / f"{name}.md"):
            lines = text.splitlines()
            script = text if kind == "sh" else "\n".join(line[2:] for line in lines if line.startswith("$ "))
            command = ["bash", "-euo", "pipefail", "-c", script]
            done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True, timeout=300)
            assert done.returncode == 0, f"{name}.md:\n{script}\n{done.stdout}{done.stderr}"
            if kind == "console":
                assert done.stdout.splitlines() == [line for line in lines if not line.startswith("$ ")]
    assert "abs(cents)" in (root / "shop/payments.py").read_text()


def unknown_names(line):
    words = shlex.split(line.replace("\\|", "|").partition(" | ")[0], comments=True)
    if not words or not words[0][0].isalpha() or words[0].isupper():
        return []
    fitting = [name for name in COMMANDS if name in (words[0], " ".join(words[:2]))]
    if not fitting:
        is_group = any(name.startswith(f"{words[0]} ") for name in COMMANDS)
        return [] if is_group and (words[1:] or ["…"])[0] == "…" else words[:2]
    flags = [word.strip("[],").partition("=")[0] for word in words if re.match(r"\[?--\w", word)]
    return [flag for flag in flags if flag not in (*COMMANDS[fitting[0]]["properties"], "--help")]


def test_every_command_and_flag_that_is_named_exists():
    assert unknown_names("submit --wiat") == ["--wiat"] and unknown_names("repo ad") == ["repo", "ad"]
    unknown = []
    for page in PAGES:
        text = page.read_text()
        named = re.findall(r"`(?:[^`\n]*\| )?patchdiff ([^`\n]+)`", text)
        named += [one for *_, block in BLOCK.findall(text) for one in CALL.findall(block)]
        unknown += [(page.name, line, name) for line in named for name in unknown_names(line)]
    assert unknown == []


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_is_linked():
    broken, reached = [], {PROJECT / "README.md"}
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            reached.add(file := (page.parent / target).resolve() if target else page)
            if not file.exists() or (anchor and anchor not in anchors(file)):
                broken.append((page.name, target, anchor))
    assert (broken, set(PAGES) - reached) == ([], set())
