"""Which functions are pytest fixtures, and which parameters ask for one."""

import re

from index.languages.facts import Definition

_FIXTURE = re.compile(r"(\w+\.)*(yield_)?fixture\b")
_GIVEN_NAME = re.compile(r"""\bname\s*=\s*["'](\w+)""")
_PARAMETRIZED = re.compile(r"""(?:\w+\.)*parametrize\(\s*(?:argnames\s*=\s*)?("[^"]*"|'[^']*'|[(\[][^)\]]*)""")
_PATCH = re.compile(r"(\w+\.)*patch(\.object)?\(")


def fixture_name(function: Definition) -> str | None:
    for decorator in function.decorators:
        if _FIXTURE.match(decorator):
            given = _GIVEN_NAME.search(decorator)
            return given[1] if given else function.name
    return None


def requested(function: Definition, owner: Definition) -> set[str]:
    names = [p.name for p in function.parameters if p.default is None and p.kind in ("either", "keyword")]
    if function.kind == "method" and "static" not in function.modifiers:
        names = names[1:]
    if not names or not (fixture_name(function) or (function.name.startswith("test") and owner.kind != "function")):
        return set()
    decorators = function.decorators + owner.decorators
    # Each `mock.patch` passes its mock ahead of the fixtures.
    wanted = set(names[sum(1 for decorator in decorators if _PATCH.match(decorator) and "new=" not in decorator) :])
    for decorator in decorators:
        if (found := _PARAMETRIZED.match(decorator)) and "indirect" not in decorator:
            wanted -= set(re.findall(r"\w+", found[1]))
    return wanted
