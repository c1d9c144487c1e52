from tests.support.checking import Moved, table

BASE = """
--- .gitignore
farm/_version.py
--- farm/__init__.py
--- farm/soil.py
import os


def dig(depth):
    return os.sep, legacy
--- farm/work.py
from farm.soil import dig
from .gone import old
--- six.py
PY2 = False
--- compat.py
import six
--- web/soil.ts
export const depth = 1;
--- web/look.css
--- web/work.ts
import { depth } from './soil';
import './look.css';
export const twice = depth * 2;
--- go.mod
module example.com/farm
--- bed/bed.go
package bed

func Size() int { return 1 }
--- main.go
package main

import "example.com/farm/bed"

func main() { bed.Size() }
"""
SOIL = "farm/soil.py"

test_imports = table(
    "structure",
    BASE,
    {
        "deleted": ({SOIL: None}, "unresolved_import block farm/work.py:1 ~ is deleted"),
        "moved": ({"farm/earth.py": Moved(SOIL)}, "unresolved_import block farm/work.py:1 ~ now farm/earth.py"),
        "moved with its importer": ({"farm/earth.py": Moved(SOIL), "farm/work.py": ("soil", "earth")}, ""),
        "top-level module deleted": ({"six.py": None}, "unresolved_import block compat.py:1"),
        "replaced by a dependency": ({"six.py": None, "requirements.txt": "six==1.17\n"}, ""),
        "invented": ({"farm/new.py": "from .helpers import x\n"}, "unresolved_import block farm/new.py:1"),
        "third-party": ({"farm/new.py": "import requests\n"}, ""),
        "made by a build": ({"farm/new.py": "from ._version import v\n"}, ""),
        "already broken": ({"farm/work.py": ("import old", "import old, older")}, ""),
        "optional": ({"farm/new.py": "try:\n    from .fast import x\nexcept ImportError:\n    x = 0\n"}, ""),
        "script deleted": ({"web/soil.ts": None}, "unresolved_import block web/work.ts:1"),
        "stylesheet deleted": ({"web/look.css": None}, "unresolved_import block web/work.ts:2"),
        "importer moved": ({"work.ts": Moved("web/work.ts")}, "unresolved_import block; unresolved_import block"),
        "Go package deleted": ({"bed/bed.go": None}, "unresolved_import block main.go:3"),
        "Go module renamed": ({"go.mod": "module example.com/ranch\n"}, "unresolved_import block main.go:3"),
    },
)

test_names = table(
    "structure",
    BASE,
    {
        "misspelt": ({SOIL: ("os.sep", "os.sep, dept")}, "undefined_name block farm/soil.py:5 ~ dept"),
        "already undefined": ({SOIL: ("os.sep", "os.sep, depth")}, ""),
        "import removed": ({SOIL: ("import os", "")}, "undefined_name block farm/soil.py:5 ~ `os`"),
        "import forgotten": ({"new.py": "dig(1)\n"}, "undefined_name block new.py:1 ~ farm/soil.py has one"),
        "in a long file": ({"new.py": "x = 1\n" * 400 + "print(y)\n"}, "undefined_name block new.py:401"),
        "used too early": ({"new.py": "print(x)\nx = 1\n"}, "undefined_name block new.py:1"),
        "our star import": ({"new.py": "from farm.soil import *\ndig(till)\n"}, "undefined_name block ~ till"),
        "a foreign star import": ({"new.py": "from numpy import *\narray(1)\n"}, ""),
        "for another version": ({"new.py": "import six\nif six.PY2:\n    text = unicode\n"}, ""),
        "globals are written": ({"new.py": "globals()['x'] = 1\nprint(x)\n"}, ""),
        "globals are only read": ({"new.py": "print(globals()['x'], y)\n"}, "undefined_name block new.py:1"),
        "newer syntax": ({"new.py": "type Row[T] = list[T]\nprint(Rows)\n"}, "undefined_name block new.py:2"),
        "a test's sample": ({"tests/data/bad.py": "print(x)\n"}, ""),
        "TypeScript": ({"web/work.ts": ("depth * 2", "dept * 2")}, "undefined_name block web/work.ts:3"),
        "a browser's name": ({"web/work.ts": ("depth * 2", "window.innerWidth")}, ""),
        "a bundler's name": ({"web/work.ts": ("depth * 2", "__BUILD__")}, "undefined_name note"),
        "Go": ({"bed/bed.go": ("return 1", "return size")}, "undefined_name block bed/bed.go:3"),
    },
)
