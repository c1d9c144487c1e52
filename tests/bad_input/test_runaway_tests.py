"""A change whose own test runs away: the agent is told which limit stopped it."""

import pytest

from tests.support.api import create
from tests.support.checkouts import CALCULATOR

FILL = "for n in range(64):\n        open(f'/tmp/{n}', 'wb').write(bytes(1 << 20))"
FORK = "for _ in range(200):\n        if not os.fork():\n            time.sleep(5)\n            os._exit(0)"


@pytest.mark.parametrize(
    ("body", "limits", "told"),
    [
        ("time.sleep(600)", {"wall_seconds": 8}, ["time limit of 8 s"]),
        (FORK, {"processes": 32}, ["32 processes"]),
        ("bytearray(600 << 20)", {"memory_mb": 256}, ["256 MiB"]),
        (FILL, {"disk_mb": 16}, ["16 MiB"]),
        ("for _ in range(1 << 10):\n        print('x' * (64 << 10))", {"output_mb": 2, "file_mb": 8}, ["MiB"]),
    ],
    ids=["hang", "fork", "memory", "disk", "print"],
)
def test_it_is_stopped_and_explained(project, agent, body, limits, told):
    change = agent.open(project(CALCULATOR, **limits).name)
    verdict = change.verify(create("test_away.py", f"import os\nimport time\n\n\ndef test_away():\n    {body}\n"))
    said = str([(finding["message"], finding["next_action"]) for finding in verdict["findings"]])
    assert verdict["status"] == "failed", verdict
    assert all(words in said for words in told), verdict
