import pytest

from index.actions import update

FARM = {
    "farm/__init__.py": "",
    "farm/soil.py": (
        "def dig(depth):\n    return measure(depth)\n\n\ndef measure(depth):\n    return depth\n\n\n"
        "def spare():\n    return 0\n"
    ),
    "farm/tools.py": (
        "class Spade:\n    def __init__(self):\n        self.size = 1\n\n    def clean(self):\n        return 1\n\n\n"
        "class Rake:\n    def clean(self):\n        return 2\n"
    ),
    "barn/work.py": (
        "from farm.soil import dig, spare\nfrom farm.tools import Spade\n\n\ndef plant():\n    Spade()\n"
        "    return dig(1)\n\n\ndef bury():\n    return dig(2)\n\n\ndef tidy(tool):\n    tool.clean()\n"
        "    return spare() + nowhere()\n"
    ),
    "tests/test_work.py": "from barn.work import plant\n\n\ndef test_plant():\n    assert plant()\n",
    "lib.rs": "fn main() {}\n",
    "broken.py": "\0\0",
}


@pytest.fixture
def indexed(project):
    def make(files):
        made = project(files, tested=False)
        update(made.repository)
        return made

    return make


@pytest.fixture
def farm(indexed):
    return indexed(FARM)
