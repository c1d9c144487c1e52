import pytest

from index.answers.keys import LEAVE, NOT_THIS_ONE, TARGET, Remembered
from review.checks.symbols.rules import queued
from tests.support.checking import Moved, assert_findings, findings_of, table, view_of

BASE = """
--- farm/__init__.py
from farm.soil import dig
--- farm/soil.py
def dig(depth, wet=False):
    return depth


def rake(width):
    return dig(width)
--- farm/work.py
from farm.soil import dig as d


def day():
    return d(1, wet=True)
--- farm/tools.py
from abc import ABC, abstractmethod
from dataclasses import dataclass


class Tool(ABC):
    def __init__(self, weight):
        self.weight = weight

    @abstractmethod
    def use(self, plot): ...

    def clean(self, how):
        return how

    def price(self):
        return 1

    def store(self):
        self.clean("dry")


@dataclass
class Seed:
    name: str
    count: int = 1
--- farm/spade.py
from farm.tools import Seed, Tool


class Spade(Tool):
    def use(self, plot):
        return Seed("pea", 2)

    def clean(self, how):
        return None


def buy():
    spade = Spade(3)
    return spade.price() + spade.weight
"""
SOIL, TOOLS, SPADE = "farm/soil.py", "farm/tools.py", "farm/spade.py"
DIG = "def dig(depth, wet=False)"
REQUIRED = {SOIL: ("rake(width)", "rake(width, tool)")}
PRICED = {TOOLS: ("price(self)", "price(self, tax)"), SPADE: ("price()", "price(2)")}
UNKNOWN = "def sell(thing):\n    return thing.price()\n"
HOE = "from farm.spade import Spade\nclass Hoe(Spade):\n  def __init__(self):\n    super().__init__(1)\n"
QUEUE = "ambiguous_reference confirm"


def using(code):
    return {"base": {"use.py": f"import pytest\nfrom farm import soil\nfrom farm.soil import rake\n{code}\n"}}


def dig_is(parameters):
    return {SOIL: (DIG, f"def dig({parameters})")}


test_calls = table(
    "symbols.rules",
    BASE,
    {
        "required parameter": (
            dig_is("depth, tool, wet=False"),
            "missing_sync block farm/soil.py:6 ~ lacks `tool`; missing_sync block farm/work.py:5",
        ),
        "optional parameter": (dig_is("depth, wet=False, tool=None"), ""),
        "callers adapted": ({**REQUIRED, "use.py": ("rake(1)", "rake(1, 2)")}, "", using("rake(1)")),
        "parameter removed": (dig_is("depth"), "missing_sync block farm/work.py:5 ~ `wet`"),
        "renamed for keywords": (dig_is("depth, damp=False"), "missing_sync block farm/work.py:5"),
        "renamed for positions": (dig_is("deep, wet=False"), ""),
        "keyword-only": (dig_is("*, depth, wet=False"), "missing_sync block farm/soil.py:6; missing_sync block"),
        "takes any keyword": (dig_is("depth, **options"), ""),
        "reordered": (dig_is("hard=0, depth=1, wet=False"), QUEUE),
        "through the package": (
            {SOIL: [(DIG, "def dig(depth, wet)"), ("dig(width)", "dig(width, 1)")]},
            "missing_sync block use.py:5",
            using("import farm\nfarm.dig(1)"),
        ),
        "a new wrong call": ({"new.py": "from farm.soil import rake\nrake()\n"}, "missing_sync block new.py:2"),
        "an argument line removed": (
            {"use.py": ("    1,\n", "")},
            "missing_sync block use.py:4",
            using("rake(\n    1,\n)"),
        ),
        "already wrong": (REQUIRED, "", using("rake()")),
        "expected to fail": ({"use.py": ("pass", "rake()")}, "", using("with pytest.raises(TypeError):\n    pass")),
        "expected to fail otherwise": (
            REQUIRED,
            "missing_sync block",
            using("with pytest.raises(KeyError):\n    rake(1)"),
        ),
        "ready for either": (REQUIRED, QUEUE, using("try:\n    rake(1)\nexcept TypeError:\n    pass")),
        "star arguments": (REQUIRED, QUEUE, using("rake(*[1])")),
        "callback": (REQUIRED, QUEUE, using("map(rake, [1])")),
        "getattr": (REQUIRED, QUEUE, using("getattr(soil, 'rake')(1)")),
        "unknown decorator": ({SOIL: ("def rake(width)", "@dig\ndef rake(tool, width)")}, QUEUE, using("rake(1)")),
        "known decorator": (
            {SOIL: ("def rake(width)", "import functools\n@functools.cache\ndef rake(tool, width)")},
            "missing_sync block use.py:4",
            using("rake(1)"),
        ),
        "unknown receiver": (PRICED, f"{QUEUE} sell.py:2", {"base": {"sell.py": UNKNOWN}}),
        "unknown receiver that fits": (PRICED, "", {"base": {"sell.py": UNKNOWN.replace("()", "(1)")}}),
        "inherited constructor": (
            {TOOLS: ("self, weight", "self, weight, age")},
            "missing_sync block farm/spade.py:13",
        ),
        "super call": (
            {TOOLS: ("self, weight", "self, weight, age"), SPADE: ("Spade(3)", "Spade(3, 1)")},
            "missing_sync block hoe.py:4",
            {"base": {"hoe.py": HOE}},
        ),
        "called on the class": ({SPADE: ("spade.price()", "Spade.price(spade)")}, ""),
        "field removed": ({TOOLS: ("    count: int = 1\n", "")}, "missing_sync block farm/spade.py:6"),
        "required field": ({TOOLS: ("count: int = 1", "count: int\n    kind: str")}, "missing_sync block ~ `kind`"),
        "optional field": ({TOOLS: ("count: int = 1", "count: int = 1\n    kind: str = ''")}, ""),
        "field outside init": ({TOOLS: ("name: str", "name: str\n    id: int = field(init=False)")}, ""),
        "now a property": ({TOOLS: ("    def price", "    @property\n    def price")}, "missing_sync block ~ property"),
        "now async": ({TOOLS: ("def price", "async def price")}, "missing_sync block farm/spade.py:14 ~ awaited"),
        "now async, and run": (
            {SOIL: ("def rake", "async def rake")},
            "",
            using("import asyncio\nasyncio.run(rake(1))"),
        ),
        "a syntax error hides all": ({SOIL: (DIG, "def dig(depth")}, ""),
    },
)

test_removals = table(
    "symbols.rules",
    BASE,
    {
        "renamed": (
            {SOIL: (DIG, DIG.replace("dig", "till"))},
            "unresolved_import block farm/__init__.py:1; unresolved_import block farm/work.py:1;"
            "dangling_reference block farm/work.py:5 ~ renamed to `till`; dangling_reference block farm/soil.py:6",
        ),
        "unused": ({SOIL: ("def rake", "def comb")}, ""),
        "moved and passed on": (
            {SOIL: (f"{DIG}:\n    return depth", "from farm.deep import dig"), "farm/deep.py": f"{DIG}:\n    pass\n"},
            "",
        ),
        "re-export removed": (
            {"farm/__init__.py": "x = 1\n"},
            "unresolved_import block use.py:4; dangling_reference block use.py:5",
            using("from farm import dig\ndig(1)"),
        ),
        "module moved": ({"farm/gear.py": Moved(TOOLS)}, "dangling_reference block; dangling_reference block"),
        "method removed": ({TOOLS: ("def price", "def cost")}, "dangling_reference block farm/spade.py:14"),
        "attribute removed": ({TOOLS: ("self.weight", "self.mass")}, "dangling_reference block farm/spade.py:14"),
        "maybe removed": (
            {TOOLS: ("def price", "def cost"), SPADE: ("price()", "cost()")},
            f"{QUEUE} sell.py:2",
            {"base": {"sell.py": UNKNOWN}},
        ),
        "removed from one of two": (
            {"e.py": ("def go", "def run")},
            f"{QUEUE} e.py:6",
            {"base": {"e.py": "class A:\n  def go(s): 1\nclass B:\n  def go(s): 2\ndef f(x: A | B):\n  x.go()\n"}},
        ),
        "fallback removed": (
            {"e.py": "from os import sep\nprint(sep)\n"},
            "",
            {"base": {"e.py": "try:\n  from os import sep\nexcept ImportError:\n  sep = '/'\nprint(sep)\n"}},
        ),
        "patched by name": (
            {SOIL: ("def rake", "def comb")},
            QUEUE,
            {"base": {"t.py": "from unittest import mock\nmock.patch('farm.soil.rake')\n"}},
        ),
        "enum member": (
            {"e.py": ("RED =", "PINK =")},
            "dangling_reference block e.py:4",
            {"base": {"e.py": "import enum\nclass C(enum.Enum):\n    RED = 1\nprint(C.RED)\n"}},
        ),
        "an outside base may have it": (
            {"e.py": ("def save", "def keep")},
            QUEUE,
            {"base": {"e.py": "import orm\nclass C(orm.Model):\n    def save(self): pass\nC().save()\n"}},
        ),
        "invented import": ({"new.py": "from farm.soil import plough\nplough()\n"}, "unresolved_import block new.py:1"),
        "invented member": ({"new.py": "from farm import soil\nsoil.plough()\n"}, "dangling_reference block new.py:2"),
        "invented method": ({SPADE: ("price()", "prize()")}, "dangling_reference note farm/spade.py:14"),
        "optional import": ({"new.py": "try:\n    from farm.soil import x\nexcept ImportError:\n    x = 0\n"}, ""),
    },
)

test_overrides = table(
    "symbols.rules",
    BASE,
    {
        "base asks for more": (
            {TOOLS: ("use(self, plot)", "use(self, plot, day)")},
            "missing_sync block farm/spade.py:5",
        ),
        "both do": ({TOOLS: ("self, plot", "self, plot, day"), SPADE: ("self, plot", "self, plot, day")}, ""),
        "optional in the base": ({TOOLS: ("self, how", "self, how, soap=None")}, ""),
        "optional, and passed": ({TOOLS: [("self, how", "self, how, soap=0"), ('"dry"', '"dry", soap=1')]}, QUEUE),
        "override asks for more": ({SPADE: ("self, how", "self, how, soap")}, "missing_sync block farm/spade.py:8"),
        "base renamed": (
            {TOOLS: [("def clean", "def wash"), ("self.clean", "self.wash")]},
            "missing_sync block farm/spade.py:8 ~ now `wash`",
        ),
        "abstract method added": (
            {TOOLS: ("    def price", "    @abstractmethod\n    def mend(self): ...\n\n    def price")},
            "missing_sync block farm/spade.py:4 ~ Tool.mend",
        ),
        "plain method added": ({TOOLS: ("    def price", "    def mend(self): ...\n\n    def price")}, ""),
        "implementation removed": ({SPADE: ("def use", "def swing")}, "missing_sync block farm/spade.py:4"),
    },
)


@pytest.mark.parametrize(
    ("answer", "code", "expected"),
    [
        (Remembered(TARGET, "farm/tools.py:Tool.price", by="ada"), UNKNOWN, "missing_sync block sell.py:2 ~ ada"),
        (Remembered(NOT_THIS_ONE, ruled_out=["farm/tools.py:Tool.price"]), f"\n\n{UNKNOWN}", ""),
        (Remembered(NOT_THIS_ONE, ruled_out=["farm/tools.py:Tool.price"]), UNKNOWN.replace("thing", "it"), QUEUE),
        (Remembered(NOT_THIS_ONE, ruled_out=["other.py:Cart.price"]), UNKNOWN, QUEUE),
        (Remembered(LEAVE, about="another contract"), UNKNOWN, QUEUE),
    ],
)
def test_an_answer_holds_until_the_code_changes(answer, code, expected):
    [asked] = queued(view_of(BASE, PRICED, base={"sell.py": UNKNOWN}))
    view = view_of(BASE, PRICED, base={"sell.py": code}, answers={asked.key: answer})
    assert_findings(findings_of("symbols.rules", view), expected)


SHIM = """
from tools.globals import OLD

def __getattr__(name):
    if name in {'spade'}:
        return globals()[f'_{name}']
    raise AttributeError(name)
"""
DIG = "def dig():\n    return 1\n"
test_a_module_with_its_own_getattr = table(
    "symbols.rules",
    {"soil.py": DIG + SHIM, "use.py": "import soil\n\nsoil.dig()\nsoil.spade()\n"},
    {
        "it does not supply the name": ({"soil.py": (DIG, "")}, "dangling_reference block use.py:3"),
        "it supplies the name": (
            {"soil.py": [(DIG, ""), ("'spade'", "'spade', 'dig'")]},
            "ambiguous_reference confirm",
        ),
        "it may supply an imported name": (
            {"soil.py": [(DIG, ""), ("{'spade'}", "OLD")]},
            "ambiguous_reference confirm use.py:1",
            {"base": {"use.py": "from soil import dig\n\ndig()\n"}},
        ),
        "it may supply any": ({"soil.py": [(DIG, ""), ("{'spade'}", "OLD")]}, "ambiguous_reference confirm"),
    },
)
