"""A real `patchdiff up`, and its command line."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import psycopg

from patchdiff.home import socket_folder

PROJECT = Path(__file__).parents[2]
# One run at a time. Each process of a worker's pool warms up by itself.
SMALL_POOL = {"PATCHDIFF_WORKERS": "1", "PATCHDIFF_TASKS": "1"}


def eventually(look, seconds=180):
    """What `look` returns, once that is true."""
    started = time.monotonic()
    while not (seen := look()):
        waited = time.monotonic() - started
        assert waited < seconds, f"Still {seen!r} after {seconds} s"
        # Looking is often a request, which takes the processor from the work that is waited for.
        time.sleep(min(0.05 + waited / 5, 0.5))
    return seen


def run_program(command, **options):
    return subprocess.run(command, capture_output=True, **options)


class Installation:
    # The `postgres` folder of an installation that was only migrated. A copy spares a first start half of its work.
    blank = None
    # The tests put a quicker way in its place. Benchmarks time the program's whole start.
    run = staticmethod(run_program)

    def __init__(self, home, program=None, **process_options):
        self.home = Path(home)
        self.program = program or Path(sys.executable).with_name("patchdiff")
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("DJANGO_")}
        # A checkout without an environment gets ours, whatever Python the machine has on its path.
        self.environment |= {"PATCHDIFF_HOME": str(home), "VIRTUAL_ENV": sys.prefix}
        self.options = process_options
        self.process = None

    def launch(self, *arguments):
        self.home.mkdir(parents=True, exist_ok=True)
        if self.blank and not (self.home / "postgres").exists():
            subprocess.run(["cp", "-a", self.blank, self.home / "postgres"], check=True)
        with (self.home / "up.log").open("w") as log:
            command = [self.program, "up", "--port=0", *arguments]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=self.environment, **self.options)

    def start(self, *arguments):
        self.launch(*arguments)
        eventually(lambda: "/sign-in/" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.link = re.search(r"(http://\S+)/sign-in/\S+", self.log)[0]
        self.url = self.link.partition("/sign-in/")[0]
        return self

    @property
    def log(self):
        return (self.home / "up.log").read_text()

    @property
    def local_token(self):
        """The agent's that `up` makes. Unlike `token`, it costs no start of the command line."""
        return json.loads((self.home / "client.json").read_text())["token"]

    @property
    def socket_folder(self):
        with mock.patch.dict(os.environ, PATCHDIFF_HOME=str(self.home)):
            return socket_folder()

    def sql(self, statements):
        """The first value that they return, if any."""
        with psycopg.connect(
            host=str(self.socket_folder), port=5432, user="patchdiff", dbname="patchdiff"
        ) as connection:
            cursor = connection.execute(statements)
            return cursor.fetchone()[0] if cursor.description else None

    def stop(self, how=signal.SIGTERM):
        if self.process:
            self.process.send_signal(how)
            return self.process.wait(60)
        return None

    def cli(self, *arguments, stdin=b"", env=None, **options):
        command, environment = [self.program, *map(str, arguments)], self.environment | (env or {})
        done = self.run(command, input=stdin, env=environment, timeout=180, **self.options | options)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        return done

    def token(self, name, role):
        done = self.cli("token", "create", name, "--role", role)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()
