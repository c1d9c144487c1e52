from tests.context.test_packs import check_receipt, pieces

DEFAULTS = "".join(f'        "OPTION_{number}": None,\n' for number in range(50))
FILES = {
    "app.py": f'class App:\n    defaults = {{\n{DEFAULTS}        "OLD_KEYS": [],\n    }}\n',
    "signing.py": 'def signer(app):\n    return [app.key, *app.config["OLD_KEYS"]]\n',
    "tests/test_site.py": (
        'def test_rotation(app, client):\n    app.config["OLD_KEYS"] = ["a"]\n    assert client.get().is_signed\n\n\n'
        + "def test_other(client):\n"
        + "    assert client.get().status == 200\n" * 9
    ),
}


def test_a_key_brings_its_default_and_the_tests_that_set_it(project, agent):
    name = project(FILES, tested=False).name
    pack = agent.post(f"/repos/{name}/context", requirement="With `OLD_KEYS` set, the signer takes an old key")
    check_receipt(pack, FILES)
    found = pieces(pack)
    assert found["signing.py", "signer"]["why"] == 'Has "OLD_KEYS"'
    assert found["tests/test_site.py", "test_rotation"]["layer"] == "tests"
    assert [words in pack["text"] for words in ('"OLD_KEYS": []', "OPTION_25", "test_other")] == [True, False, False]


def test_a_go_function_comes_with_the_comment_above_it(project, agent):
    filler = "".join(f"func other{n}() int {{\n\treturn {n}\n}}\n\n" for n in range(3))
    comment = "// Both ends of the range count, unlike in the rest of this package.\n"
    made = project(
        {"go.mod": "module m\n", "m.go": f"package m\n\n{filler}{comment}func ClampLevel() int {{\n\treturn 9\n}}\n"},
        tested=False,
    )
    text = agent.post(f"/repos/{made.name}/context", requirement="Fix `ClampLevel`")["text"]
    assert f"{comment}func ClampLevel" in text and "other1" not in text
