import pytest
from django.test import override_settings

from patchdiff.server.management.commands.dbshell import Command


def test_psql_is_called_by_its_own_name_where_it_is_a_link_to_a_wrapper(tmp_path, monkeypatch, capfd):
    wrapper = tmp_path / "pg_wrapper"
    wrapper.write_text('#!/bin/sh\necho "${0##*/}"\n')
    wrapper.chmod(0o755)
    (tmp_path / "psql").symlink_to(wrapper)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with override_settings(DATABASE_URL="postgresql:///ledger"), pytest.raises(SystemExit):
        Command().open_psql({"arguments": []})
    assert capfd.readouterr().out == "psql\n"
