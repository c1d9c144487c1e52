"""What a command loads at its start."""

import gc
import os
import subprocess
import sys

import pytest

from patchdiff.loading import loading
from tests.support.installation import PROJECT


def python(*arguments):
    environment = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    return subprocess.run(
        [sys.executable, *arguments], cwd=PROJECT, env=environment, capture_output=True, text=True, check=True
    )


@pytest.mark.parametrize("program", [("-c", "from patchdiff.cli import main; main()", "list"), ("manage.py", "token")])
def test_a_small_command_loads_no_library_that_it_has_no_use_for(program):
    lines = python("-X", "importtime", *program, "--help").stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert loaded & {"httpx", "rich", "detect_secrets"} == {"httpx"}


def test_other_settings_can_be_named():
    assert "tests.settings" in python("manage.py", "diffsettings", "--settings=tests.settings_without_database").stdout


def test_cycles_are_collected_again_after_a_load_that_failed(monkeypatch):
    monkeypatch.setattr(gc, "freeze", lambda: None)
    with pytest.raises(ImportError), loading():
        raise ImportError
    assert gc.isenabled()
