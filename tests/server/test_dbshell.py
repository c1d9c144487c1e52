import pytest
from django.test import override_settings

from patchdiff.server.database import client_program
from patchdiff.server.management.commands.dbshell import Command


def test_psql_is_called_by_its_own_name_where_it_is_a_link_to_a_wrapper(tmp_path, monkeypatch, capfd):
    wrapper = tmp_path / "pg_wrapper"
    wrapper.write_text('#!/bin/sh\n[ "$1" = --version ] && echo "(PostgreSQL) 99" || echo "${0##*/}"\n')
    wrapper.chmod(0o755)
    (tmp_path / "psql").symlink_to(wrapper)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with override_settings(DATABASE_URL="postgresql:///ledger"), pytest.raises(SystemExit):
        Command().open_psql({"arguments": []})
    assert capfd.readouterr().out == "psql\n"


@pytest.mark.parametrize(("version", "is_taken"), [(12, False), (99, True)])
def test_the_newest_client_is_taken_wherever_it_is(tmp_path, monkeypatch, version, is_taken):
    on_path = tmp_path / "pg_restore"
    on_path.write_text(f'#!/bin/sh\necho "pg_restore (PostgreSQL) {version}.1"\n')
    on_path.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    with override_settings(DATABASE_URL="postgresql:///ledger"):
        assert (client_program("pg_restore") == on_path) == is_taken
