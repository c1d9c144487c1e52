import contextlib
import json
import signal
import socket
import stat
import subprocess
import sys

import httpx
import psutil
import pytest

from patchdiff.home import socket_folder
from tests.support.api import Api, create
from tests.support.checkouts import CALCULATOR, NO_PLUGINS, make_checkout
from tests.support.installation import Installation, eventually


def is_healthy(installation):
    try:
        return httpx.get(f"{installation.url}/healthz", trust_env=False, timeout=30).status_code == 200
    except httpx.TransportError:
        return False


def child(installation, word):
    for process in psutil.Process(installation.process.pid).children():
        # One that was killed may be reaped while we look.
        with contextlib.suppress(psutil.NoSuchProcess):
            if is_alive(process) and word in " ".join(process.cmdline()):
                return process
    return None


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def are_gone(processes):
    return not any(map(is_alive, processes))


@pytest.fixture
def deep(tmp_path):
    """Its folder is too long for a socket, and has a space."""
    own = Installation(tmp_path / ("deep folder " * 9).strip())
    yield own
    own.stop()


def test_it_outlives_a_kill_of_itself_and_of_each_child_and_stops_whole(deep, tmp_path):
    token = deep.token("agent", "agent")
    slow = {"test_slow.py": "import time\n\n\ndef test_slow():\n    time.sleep(1)\n"}
    deep.start(make_checkout(tmp_path / "slow", slow | NO_PLUGINS))
    check_a_start_after_a_kill_with_a_stale_pid_file(deep)
    check_dead_children_are_restarted_and_their_work_taken_up(deep, Api(deep.url, token).open("slow"))

    family = psutil.Process(deep.process.pid).children(recursive=True)
    assert deep.stop(signal.SIGINT) == 0
    eventually(lambda: are_gone(family), 5)


def check_a_start_after_a_kill_with_a_stale_pid_file(deep):
    first_link, family = deep.link, psutil.Process(deep.process.pid).children()
    pid_file = deep.home / "postgres/data/postmaster.pid"
    lines = pid_file.read_text().splitlines()
    deep.stop(signal.SIGKILL)
    eventually(lambda: are_gone(family))
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        pid_file.write_text("\n".join([str(stranger.pid), *lines[1:]]) + "\n")
        deep.start()
        assert stranger.poll() is None
    assert httpx.get(deep.url + first_link[first_link.index("/sign-in") :], trust_env=False).status_code == 401


def check_dead_children_are_restarted_and_their_work_taken_up(deep, change):
    change.edit(create("note.txt", "x\n"))
    change.post("/submit")
    eventually(lambda: change.get("/verification")["status"] == "running")
    for word in ("server.worker", "uvicorn", "bin/postgres"):
        dead = child(deep, word)
        dead.kill()
        eventually(lambda word=word, dead=dead: child(deep, word) not in (None, dead))
    eventually(lambda: is_healthy(deep))
    assert change.verdict()["status"] == "passed"


def test_the_installation_is_closed_to_others(server):
    for private in (server.home, socket_folder(), server.home / "client.json", server.home / "keys/secret_key"):
        assert stat.S_IMODE(private.stat().st_mode) & 0o077 == 0, private
    query = "SELECT current_setting('fsync'), current_setting('listen_addresses')"
    assert server.cli("dbshell", "--", "-Atc", query).stdout == "on|\n"
    assert httpx.get(f"{server.url}/sign-in", headers={"Host": "other.example"}, trust_env=False).status_code == 400
    assert "DEBUG" not in httpx.get(f"{server.url}/nothing", trust_env=False).text


def test_a_start_that_cannot_work_says_why(server, fresh, tmp_path):
    assert "already running" in server.cli("up", "--port=0").stderr
    assert "git init" in fresh.cli("up", tmp_path).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = fresh.cli("up", "--port", taken.getsockname()[1])
    assert (refused.returncode, "--port" in refused.stderr) == (1, True)


def test_doctor(server, tmp_path):
    assert server.cli("doctor").returncode == 0
    bare = server.cli("doctor", "--json", env={"PATH": str(tmp_path)})
    missing = {result["name"]: result["next_action"] for result in json.loads(bare.stdout) if not result["ok"]}
    assert bare.returncode == 1
    assert "Install git" in missing["git"]


def test_repo_add_shows_a_wrong_set_up(server, agent, tmp_path):
    root = make_checkout(tmp_path / "needy", CALCULATOR | NO_PLUGINS | {"conftest.py": "import not_installed\n"})
    assert server.cli("repo", "add", root, "--python", sys.executable).returncode == 0
    trial = eventually(lambda: (trial := agent.get("/repos/needy")["trial"])["summary"] and trial)
    assert trial["status"] == "incomplete"
    assert "No module named 'not_installed'" in trial["summary"]
    assert "already registered as needy" in server.cli("repo", "add", root, "--name", "twice").stderr
    assert "cannot be run" in server.cli("repo", "set", "needy", "--python", tmp_path / "absent").stderr

    done = server.cli("repo", "set", "needy", "--test-command", "python -m pytest --noconftest")
    assert done.stdout == "test_command: python -m pytest --noconftest\n"
    eventually(lambda: agent.get("/repos/needy")["trial"]["summary"] == "1 passed, 1 failed.")


def test_repo_add_lists_suites_below_the_root_and_no_interpreter_without_python(server, tmp_path):
    root = make_checkout(tmp_path / "nested", {"cli/go.mod": "module example.com/cli\n"})
    said = server.cli("repo", "add", root).stdout.splitlines()
    assert said == [f"Repository nested: {root}, 1 file", "  suite cli (go): go test ./..."]
