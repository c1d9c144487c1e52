"""Each limit of the sandbox, met by a small program that would end by itself anyway."""

import dataclasses
import os
import shlex
import socket
import sys

import psutil
import pytest

from patchdiff.home import socket_folder
from patchdiff.ledger.repositories import rescan
from review.verify.sandbox import confined
from review.verify.sandbox.trees import NOBODY
from review.verify.sandbox.unconfined import unconfined_workspace
from review.verify.sandbox.workspace import CannotRun, Clock
from review.verify.toolchain import prepare_toolchain
from tests.support.checkouts import contents, write
from tests.support.installation import eventually


@pytest.fixture
def made(project):
    return project({"kept.txt": "kept", "gone/file.txt": "x", ".gitignore": ".env\nnode_modules\n"})


def runner(made, workspace_for):
    def run(program, **limits):
        snapshot = rescan(made.repository)
        given = prepare_toolchain(made.repository, snapshot, Clock()).surroundings
        given = dataclasses.replace(given, policy=dataclasses.replace(given.policy, **limits))
        with workspace_for(given, snapshot) as workspace:
            return workspace.run(shlex.join([sys.executable, "-c", f"import os, sys, time\n{program}"]), {})

    return run


@pytest.fixture(params=["as probed", "copied"])
def run(request, made, monkeypatch):
    if request.param == "copied":
        monkeypatch.setattr(confined, "_can_overlay", lambda bwrap: False)
    return runner(made, confined.confined_workspace)


def test_the_tree_is_the_snapshot_at_the_repositorys_path_and_is_thrown_away(made, run):
    run("pass")
    write(made.root, {"gone/file.txt": None, "new/file.txt": "new"})
    before = contents(made.root, with_git=True)
    program = "print(os.getcwd(), sorted(os.listdir()), open('kept.txt').read()); open('kept.txt', 'w').write('x')"
    for _ in range(2):
        assert run(program).log == f"{made.root} ['.gitignore', 'kept.txt', 'new'] kept\n"
    assert contents(made.root, with_git=True) == before


def test_nothing_private_is_in_sight(made, run, server, tmp_path, monkeypatch):
    monkeypatch.setenv("A_SECRET", "1")
    write(tmp_path, {"diary.txt": "private"})
    write(made.root, {".env": "KEY=1"})
    places = [
        server.home,
        socket_folder(),
        tmp_path / "diary.txt",
        made.root / ".env",
        made.root / ".git",
        "/etc/shadow",
    ]
    seen = run(
        f"print([place for place in {list(map(str, places))} if os.path.lexists(place)])\n"
        "print(sorted(set(os.environ) - {'PWD', 'SHLVL', '_'}), os.listdir(os.environ['HOME']))\n"
        "print(os.getuid() != 0, 'CapEff:\\t0000000000000000' in open('/proc/self/status').read())\n"
        "print(len([name for name in os.listdir('/proc') if name.isdigit()]) < 10)"
    )
    variables = sorted(["HOME", "LANG", "PATH", "TMPDIR", *made.repository.policy["variables"]])
    assert seen.log.splitlines() == ["[]", f"{variables} []", "True True", "True"]


def test_there_is_no_network(run):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        seen = run(f"import socket\nprint(socket.if_nameindex())\nsocket.create_connection({ours.getsockname()}, 2)")
    assert "[(1, 'lo')]" in seen.log
    assert "ConnectionRefusedError" in seen.log


def test_interpreter_and_dependencies_are_read_only(made, run):
    write(made.root, {"web/node_modules/a.js": "a"})
    program = (
        "print(open('web/node_modules/a.js').read()); open('web/beside.txt', 'w')\n"
        "print([bool(os.statvfs(p).f_flag & os.ST_RDONLY) for p in (sys.prefix, 'web/node_modules', '/usr', '/')])"
    )
    assert run(program).log == "a\n[True, True, True, True]\n"


@pytest.mark.parametrize("workspace_for", [confined.confined_workspace, unconfined_workspace])
def test_a_time_out_kills_the_whole_tree(made, workspace_for):
    mark = f"sleeper-{made.name}"
    program = f"if not os.fork():\n    os.setsid()\nprint('{mark}', flush=True)\ntime.sleep(40)"
    ended = runner(made, workspace_for)(program, wall_seconds=2)
    assert "time limit of 2 s" in ended.stopped
    assert ended.log.count(mark) == 2
    eventually(lambda: not [p for p in psutil.process_iter(["cmdline"]) if mark in str(p.info["cmdline"])], 5)


def test_cpu_time_is_limited_over_all_processes(run):
    burn = "os.fork(); os.fork()\nwhile time.process_time() < 0.8: pass\ntime.sleep(20)"
    assert "1 s of CPU time" in run(burn, cpu_seconds=1).stopped


def test_memory_is_limited_for_one_process_and_for_all(run):
    assert "MemoryError" in run("bytearray(300 << 20)", memory_mb=128).log
    shared_out = "os.fork(); os.fork()\nheld = b'x' * (60 << 20)\ntime.sleep(20)"
    assert "128 MiB of memory" in run(shared_out, memory_mb=128).stopped


def test_processes_are_limited(run):
    program = "for _ in range(100):\n    if not os.fork():\n        time.sleep(5); os._exit(0)\nprint('all started')"
    ended = run(program, processes=24)
    assert "all started" not in ended.log
    assert "BlockingIOError" in ended.log or "24 processes" in ended.stopped


def test_the_processes_of_other_runs_do_not_count(run):
    others = [psutil.Popen(["sleep", "60"], user=None if os.geteuid() else NOBODY) for _ in range(30)]
    try:
        assert run("os.system('echo started')", processes=24).log == "started\n"
    finally:
        for other in others:
            other.kill()
            other.wait()


def test_file_size_and_disk_are_limited(run):
    assert "File too large" in run("open('big', 'wb').write(bytes(3 << 20))", file_mb=1).log
    fill = (
        "for folder in ('.', '/tmp', '/dev/shm', os.environ['HOME']):\n"
        "    try:\n        open(f'{folder}/big', 'wb').write(bytes(8 << 20))\n"
        "    except OSError as error:\n        print(error.strerror); os.remove(f'{folder}/big')"
    )
    assert run(fill, disk_mb=4).log == "No space left on device\n" * 4


def test_output_is_limited_and_stays_storable(run):
    ended = run("for _ in range(40 << 10): os.write(1, b'\\0\\xff' * 512)", output_mb=4)
    assert "4 MiB of output" in ended.stopped
    assert "bytes left out" in ended.log
    assert "\0" not in ended.log


def test_a_machine_that_forbids_the_sandbox_says_so(server, tmp_path, monkeypatch):
    write(tmp_path, {"bwrap": "#!/bin/sh\necho 'bwrap: No permissions to create a new namespace' >&2; exit 1\n"})
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CannotRun, match="No permissions to create a new namespace") as raised:
        confined.probe()
    assert "turn the sandbox off" in raised.value.next_action
