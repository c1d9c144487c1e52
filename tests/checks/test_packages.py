from tests.support.checking import table

BASE = {
    "pyproject.toml": '[project]\ndependencies = ["PyYAML", "typing-extensions", "pillow"]\n',
    "farm/__init__.py": "",
    "farm/soil.py": "from PIL import Image\n",
    "package.json": '{"dependencies": {"@farm/tools": "1", "msgpack": "1"}}\n',
    "web/soil.ts": "export const depth = 1\n",
}
NOTE = "undeclared_package note"

test_packages = table(
    "packages",
    BASE,
    {
        "Python": ({"farm/a.py": "import os\nimport requests.auth\n"}, f"{NOTE} farm/a.py:2 ~ `requests`"),
        "declared with it": ({"farm/a.py": "import requests\n", "requirements.txt": "requests\n"}, ""),
        "declared in other words": ({"farm/a.py": "import yaml, typing_extensions\n"}, ""),
        "imported elsewhere": ({"farm/a.py": "import PIL.ImageDraw\n"}, ""),
        "our own": ({"farm/a.py": "import farm.soil\nfrom . import soil\n"}, ""),
        "optional": ({"farm/a.py": "try:\n    import ujson\nexcept ImportError:\n    ujson = None\n"}, ""),
        "no manifest": ({"farm/a.py": "import requests\n", "pyproject.toml": None}, ""),
        "npm": ({"web/a.ts": "import ms from 'ms'\n", "web/b.ts": "import 'ms/more'\n"}, f"{NOTE} web/a.ts:1 ~ `ms`"),
        "npm, declared": ({"web/a.ts": "import { hoe } from '@farm/tools/hand'\n"}, ""),
        "no packages": ({"web/a.ts": "import 'fs/promises'\nimport 'node:test'\nimport '@/a'\nimport './soil'\n"}, ""),
    },
)
