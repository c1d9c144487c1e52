import pytest

from patchdiff.client.verify import layer_line


@pytest.mark.parametrize(
    ("name", "status", "ran", "said"),
    [
        ("proof", "passed", 0, "no test ran"),
        ("proof", "passed", 3, "done"),
        ("proof", "skipped", 0, "skipped"),
        ("tests", "passed", 0, "none ran"),
        ("tests", "passed", 3, "passed"),
        ("checks", "passed", 0, "passed"),
    ],
)
def test_a_layer_that_showed_nothing_has_not_passed(name, status, ran, said):
    assert layer_line({"name": name, "title": "Layer", "status": status, "summary": ""}, ran) == f"Layer: {said}."
