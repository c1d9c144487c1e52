"""The set-up scripts, with stand-ins for the package managers."""

import os
import runpy
import shutil
import subprocess
import sys

import pytest

from tests.support.installation import PROJECT


@pytest.fixture
def prepare(tmp_path, monkeypatch):
    """The script on a machine whose PATH holds only what the test puts there."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    return runpy.run_path(str(PROJECT / "scripts/prepare.py"))


def stand_in(folder, name, then=""):
    (folder / name).write_text(f'#!/bin/sh\necho "{name} $*" >> {folder}/calls\n{then}\n')
    (folder / name).chmod(0o755)


def test_sudo_is_not_used_without_asking(prepare, tmp_path, capsys):
    for name in ("sudo", "apt-get"):
        stand_in(tmp_path, name)
    with pytest.raises(SystemExit):
        prepare["install_programs"](dev=True)
    assert not (tmp_path / "calls").exists()
    assert "sudo apt-get install -y --no-install-recommends bubblewrap chromium" in capsys.readouterr().err


def test_conda_forge_is_the_way_without_sudo_and_is_used_once(prepare, tmp_path):
    programs = tmp_path / "programs/bin"
    stand_in(tmp_path, "micromamba", f"/bin/mkdir -p {programs}; /bin/cp /bin/true {programs}/bwrap")
    for _ in range(2):
        prepare["install_programs"](dev=False)
    [call] = (tmp_path / "calls").read_text().splitlines()
    assert "-c conda-forge bubblewrap" in call


@pytest.mark.parametrize(
    ("arguments", "is_demo"),
    [([], True), (["--port", "0", "--host=::1"], True), (["my project"], False), (["--host", "::1", "shop"], False)],
)
def test_start_sets_up_and_then_runs_the_demo_unless_it_has_a_path(tmp_path, arguments, is_demo):
    root = tmp_path / "clone"
    shutil.copytree(PROJECT / "scripts", root / "scripts")
    (programs := root / ".venv/bin").mkdir(parents=True)
    stand_in(programs, "python")
    stand_in(programs, "patchdiff", 'pwd; printf "%s\\n" "$@"')
    said = subprocess.check_output([root / "scripts/start", *arguments], cwd=tmp_path, text=True)
    assert said.splitlines() == [str(tmp_path), "up", *["--demo"] * is_demo, *arguments]
    assert (programs / "calls").read_text().splitlines()[-2] == f"python -I {root}/scripts/prepare.py"


def test_pins_are_versions_and_not_addresses():
    pins = [line for line in (PROJECT / "constraints.txt").read_text().splitlines() if not line.startswith("#")]
    assert len(pins) > 20
    assert all("==" in pin and "/" not in pin for pin in pins)
