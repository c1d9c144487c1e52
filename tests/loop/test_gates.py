"""`check-stream` and `preflight`, and the reader that the loop shares with them. No server runs."""

import hashlib
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from patchdiff.client.loop.check_stream import check_stream
from patchdiff.client.loop.endpoints import Endpoint, usual_variable
from patchdiff.client.loop.preflight import preflight
from patchdiff.client.loop.prose import read_prose
from patchdiff.client.loop.replies import Reply, read_reply
from patchdiff.errors import Refusal
from patchdiff.model_names import is_same_model
from tests.support.models import FAULTS, Says, wire

TEXT = "Grüße 🙂\r\n\ndata: [DONE]\n" + "more " * 20
CALLS = [("read", {"path": "é.py"}), ("check", {})]
PROTOCOLS = ("openai", "anthropic")


def check(stdin, *arguments):
    return CliRunner().invoke(check_stream, arguments, stdin, catch_exceptions=False)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_only_a_sound_reply_is_printed(protocol):
    for whole in (False, True):
        sound = wire(protocol, Says(TEXT, CALLS, whole=whole), "gpt-4o-2024-08-06")
        assert check(sound, "--model=gpt-4o").stdout_bytes == TEXT.encode()
        told = json.loads(check(sound, "--json").stdout)
        assert [(call["name"], call["arguments"]) for call in told["tool_calls"]] == CALLS
        assert (told["prompt_tokens"], told["completion_tokens"]) == (100, 7)
        other = check(sound, "--model=o3")
        assert (other.exit_code, other.stdout) == (4, "")
        allowed = check(sound, "--model=o3", "--allow-other-model", "--sent-tokens=1000")
        assert allowed.exit_code == 0
        assert "o3 was asked for" in allowed.stderr
        assert "may have cut the prompt" in allowed.stderr
        assert check(wire(protocol, Says(TEXT, fault="length", whole=whole))).exit_code == 3
    for fault, code in FAULTS.items():
        done = check(wire(protocol, Says(TEXT, fault=fault)))
        assert (fault, done.exit_code, done.stdout) == (fault, code, "")


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_reply_that_is_cut_anywhere_is_incomplete(protocol):
    stream = wire(protocol, Says("Grüße", CALLS)).rstrip()
    for length in range(len(stream)):
        with pytest.raises(Refusal) as refused:
            read_reply([stream[:length]], Reply())
        assert refused.value.code == "reply_incomplete", stream[:length]


@given(st.sampled_from(PROTOCOLS), st.sampled_from([b"\n", b"\r\n", b"\r"]), st.integers(1, 90), st.text())
def test_neither_line_ends_nor_chunk_sizes_matter(protocol, ending, size, text):
    stream, reply = b"\xef\xbb\xbf" + wire(protocol, Says(text, CALLS)).replace(b"\n", ending), Reply()
    read_reply([stream[start : start + size] for start in range(0, len(stream), size)], reply)
    assert (reply.text, len(reply.calls)) == (text, 2)


def chunk(stop=None, **delta):
    return f"data: {json.dumps({'choices': [{'delta': delta, 'finish_reason': stop}]})}\n\n"


def tool(arguments, **more):
    return chunk(tool_calls=[{"function": {"name": "read", "arguments": arguments}, **more}])


@pytest.mark.parametrize(
    ("stream", "code"),
    [
        ('data: {"delta": "h"}\ndata:{"text": "i"}\ndata: [DONE]', 0),
        ('data: {"choices":\ndata: [{"delta": {"content": "hi"}}]}\n\ndata: [DONE]\n\n' + chunk(content="late"), 0),
        (chunk(content="hi", reasoning_content="hm") + "data:\n\ndata: [DONE]\n", 0),
        ("<html>Sign in</html>\n", 2),
        ("{not json", 2),
        ('{"answer": "hi"}', 2),
        ("data: [1]\n\ndata: [DONE]\n\n", 2),
        ('data: {"choices": [{"delta": {"content": "h\n\ndata: [DONE]\n\n', 2),
        ('data: {"choices": [{"delta": {"content": "h\ndata: [DONE]\n', 2),
        (chunk(content=7) + "data: [DONE]\n\n", 2),
        (tool('{"path": ') + chunk("tool_calls") + "data: [DONE]\n\n", 2),
        ("", 3),
        (chunk("length", content="hi") + chunk("stop") + "data: [DONE]\n\n", 3),
        (chunk("content_filter", content="hi") + "data: [DONE]\n\n", 3),
        (chunk("error", content="hi") + "data: [DONE]\n\n", 3),
        (chunk("stop", refusal="No") + "data: [DONE]\n\n", 3),
        ('{"choices": [{"message": {"content": "hi"}, "finish_reason": null}]}', 3),
        ('{"choices": [{"message": {"content": "h', 3),
        ('{"error": {"message": "No credit"}}', 3),
    ],
)
def test_what_other_servers_send(stream, code):
    done = check(stream)
    assert (done.exit_code, done.stdout) == (code, "" if code else "hi")


def test_calls_without_an_index_stay_apart():
    stream = tool('{"path": "a"}', id="1") + tool({"path": "b"}, id="2") + tool('{"path": "c"}') + "data: [DONE]"
    assert [call["arguments"]["path"] for call in json.loads(check(stream, "--json").stdout)["tool_calls"]] == [*"abc"]


def test_a_date_makes_no_other_model():
    same = """gpt-4o gpt-4o-2024-08-06; claude-sonnet-4-5 claude-sonnet-4-5-20250929; gpt-4 gpt-4-0613
        ; mistral-large-latest mistral-large-2411; llama3 llama3:latest; openai/gpt-4o GPT-4o; claude claude@20240620"""
    other = """o3 gpt-4o; gpt-4o gpt-4o-mini; gpt-4o gpt-4o-mini-2024-07-18; o3 o3-pro; llama3:70b llama3:8b
        ; claude-sonnet-4 claude-sonnet-4-5-20250929; gpt-4o-2024-05-13 gpt-4o-2024-08-06; big big-8192; a/m b/m"""
    assert [pair for pair in same.split(";") if not is_same_model(*pair.split())] == []
    assert [pair for pair in other.split(";") if is_same_model(*pair.split())] == []


def test_addresses_and_the_keys_that_go_there(monkeypatch):
    for path in ("", "/", "/v1", "/v1/", "/v1/chat/completions", "/v1/messages"):
        assert Endpoint(f"http://127.0.0.1:9{path}", "openai", "m").base_url == "http://127.0.0.1:9/v1"
    assert Endpoint("http://127.0.0.1:9/v1beta/openai/", "openai", "m").base_url.endswith("/v1beta/openai")
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-alone")
    monkeypatch.delenv("PATCHDIFF_MODEL_KEY", raising=False)
    urls = ("https://api.openai.com/v1", "http://api.openai.com", "https://api.openai.com.example", "http://localhost")
    assert [usual_variable(url) for url in urls] == ["OPENAI_API_KEY", "", "", ""]


def test_no_command_is_taken_from_a_patch_or_from_thinking():
    command = '{"name": "read", "arguments": {"path": "a"}}'
    blocks = f"a.md\n<<<<<<< SEARCH\n=======\n{command}\n>>>>>>> REPLACE"
    prose = read_prose(f"<think>\n{command}\n</think>Two things.\n<tool_call>{command}</tool_call>\n{blocks}")
    assert ([call.name for call in prose.calls], prose.summary) == (["read"], "Two things.")
    assert prose.patch.endswith(blocks + "\n")


def test_preflight_prints_all_or_nothing(tmp_path, monkeypatch):
    (tmp_path / "a.py").write_text("one\ntwo\nthree\n")
    (tmp_path / "big.py").write_text("word " * 500)

    def fly(manifest, *arguments):
        (tmp_path / "manifest").write_text(manifest)
        return CliRunner().invoke(preflight, [str(tmp_path / "manifest"), *arguments], catch_exceptions=False)

    manifest = "files: [big.py, {path: a.py, start_line: 2, end_line: 2}]\nquestion: Why so? é"
    done = fly(manifest)
    receipt = json.loads(done.stderr)
    assert done.stdout.endswith("--- a.py, lines 2-2 of 3 ---\ntwo\n\nWhy so? é")
    assert receipt["sha256"] == hashlib.sha256(done.stdout_bytes).hexdigest()
    assert (receipt["characters"], receipt["tail"]) == (len(done.stdout), done.stdout[-80:])
    assert fly(manifest, f"--budget={receipt['estimated_tokens']}").exit_code == 0
    over = fly(f"{manifest}\nbudget_tokens: {receipt['estimated_tokens'] - 1}")
    assert (over.exit_code, over.stdout, receipt["sha256"] in over.stderr) == (1, "", True)
    assert "Drop or narrow big.py" in fly(manifest, "--budget=100").stderr
    assert fly("files: [big.py, a.py:2]\nprompt: Why so? é").stdout == done.stdout
    assert fly("files: a.py:2-3\nacceptance: So").stdout == "--- a.py, lines 2-3 of 3 ---\ntwo\nthree\n\n- So\n"
    assert fly(f"{manifest}\nbudget_chars: 100").exit_code == 1
    monkeypatch.chdir(tmp_path)
    assert fly("files: ['*.py']").stdout == fly("files: [a.py, big.py]").stdout
    folder = {"[id]/b.py": b"b", "[id]/c/d.py": b"d", "[id]/e.png": b"\0", "[id]/.env": b"x", "[id]/f.log": b"x"}
    for path, content in (folder | {".gitignore": b"*.log"}).items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(content)
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    whole = json.loads(fly("files: ['[id]']").stderr)
    assert [file["path"] for file in whole["files"]] == ["[id]/b.py", "[id]/c/d.py"]
    assert (whole["not_text"], fly("files: ['*.gone']").exit_code) == (["[id]/e.png"], 5)
    faults = ("files: [gone.py]", "budgte: 5\nquestion: x", "{", "", "files: [{path: a.py, start_line: 9}]")
    assert [fly(fault).exit_code for fault in faults] == [5] * len(faults)
    assert (fly(manifest, "--nope").exit_code, check("", "--nope").exit_code) == (64, 64)


def test_the_gates_load_no_sdk():
    code = "import sys, patchdiff.client.loop.preflight, patchdiff.client.loop.check_stream; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"openai", "anthropic", "django"}.isdisjoint(loaded)
