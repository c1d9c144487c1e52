"""The set-up scripts, with stand-ins for the package managers."""

import os
import runpy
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


def test_pins_are_versions_and_not_addresses():
    pins = [line for line in (PROJECT / "constraints.txt").read_text().splitlines() if not line.startswith("#")]
    assert len(pins) > 20
    assert all("==" in pin and "/" not in pin for pin in pins)
