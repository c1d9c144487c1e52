from dataclasses import dataclass, fields
from typing import Literal

import msgspec
import pytest

from patchdiff.documents import read_document
from patchdiff.errors import Malformed
from review.policy import SETTINGS, policy_json, read_setting
from review.policy.setting import as_text, read_value, setting


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    most: int = 1


@dataclass(frozen=True)
class Sample:
    mode: Literal["warn", "refuse"] = setting("warn", "", "")
    paths: tuple[str, ...] = setting((), "", "")
    variables: dict[str, str] = setting({}, "", "")
    rules: tuple[Rule, ...] = setting((), "", "")


SAMPLE = {declared.name: declared for declared in fields(Sample)}


@pytest.mark.parametrize(
    ("name", "given", "stored"),
    [
        ("mode", " refuse ", "refuse"),
        ("paths", "*.pem\r\n\r\n [ab].key ", ["*.pem", "[ab].key"]),
        ("paths", '["a", "b"]', ["a", "b"]),
        ("variables", "DEBUG: no\nVERSION: 1.10", {"DEBUG": "no", "VERSION": "1.10"}),
        ("variables", "", {}),
        ("rules", "- name: a\n  most: 3", [{"name": "a", "most": 3}]),
        ("rules", [{"name": "a"}], [{"name": "a", "most": 1}]),
    ],
)
def test_a_value_is_read_and_shown_again(name, given, stored):
    assert read_value(SAMPLE[name], given) == stored
    assert read_value(SAMPLE[name], as_text(SAMPLE[name], stored)) == stored


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("mode", "maybe"),
        ("paths", ["a\0"]),
        ("paths", ["\ud800"]),
        ("rules", "- nmae: a"),
        ("rules", "[" * 5000),
        ("variables", "a: &x b\nc: *x"),
    ],
)
def test_a_bad_value_is_refused(name, given):
    with pytest.raises(Malformed) as refused:
        read_value(SAMPLE[name], given)
    assert refused.value.code == "policy_invalid"


def test_saving_the_form_unchanged_changes_nothing():
    defaults = policy_json({})
    assert {name: read_setting(name, as_text(SETTINGS[name], value)) for name, value in defaults.items()} == defaults


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ['{\r\n\t"python": "é"\r\n}\r\n', "python:  é\r\n"])
def test_a_file_reads_the_same_however_it_was_saved(text, encoding):
    assert read_document(text.encode(encoding), "The policy", "policy_invalid") == {"python": "é"}
