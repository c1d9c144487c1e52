"""Running a `patchdiff` command in a fork of a process that has the libraries loaded, which is most of its time.

None of our own modules that read the environment is loaded before the fork. The main job and the manual start the
program itself.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from patchdiff import cli

forks = multiprocessing.get_context("forkserver")
forks.set_forkserver_preload(["tests.support.libraries", __name__])


def _patchdiff():
    if cli.SERVER_COMMANDS.keys() & sys.argv[1:2]:
        import_module("patchdiff.server.manage").main(["patchdiff", *sys.argv[1:]])
    else:
        cli.main()


def run_forked(command, *, env, input=b"", timeout=180, cwd=None, main=_patchdiff):
    """Like `subprocess.run`, with the output captured. `main` stands for the program."""
    command = list(map(str, command))
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("in", "out", "error")]
        streams[0].write_bytes(input)
        process = forks.Process(target=_become, args=[main, command, streams, env, cwd or Path.cwd()])
        process.start()
        process.join(timeout)
        if process.exitcode is None:
            process.kill()
            raise subprocess.TimeoutExpired(command, timeout)
        return subprocess.CompletedProcess(command, process.exitcode, *(one.read_bytes() for one in streams[1:]))


def _become(main, command, streams, environment, folder):
    for number, stream in enumerate(streams):
        os.dup2(os.open(stream, os.O_WRONLY | os.O_CREAT if number else os.O_RDONLY), number)
    sys.stdin, sys.argv = open(0), command  # noqa: SIM115
    os.chdir(folder)
    os.environ.clear()
    os.environ.update({name: str(value) for name, value in environment.items()})
    main()
