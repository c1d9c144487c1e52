"""Whether two files can be part of one build, by their names and their `//go:build` lines."""

import itertools
import re
from functools import lru_cache

UNIX = {"aix", "android", "darwin", "dragonfly", "freebsd", "hurd", "illumos", "ios", "linux", "netbsd", "openbsd"}
UNIX |= {"solaris"}
SYSTEMS = UNIX | {"js", "plan9", "wasip1", "windows", "zos"}
PROCESSORS = {"386", "amd64", "arm", "arm64", "loong64", "mips", "mips64", "mips64le", "mipsle", "ppc64", "ppc64le"}
PROCESSORS |= {"riscv64", "s390x", "wasm"}
IMPLIED_SYSTEM = {"android": "linux", "illumos": "solaris", "ios": "darwin"}
TOKEN = re.compile(r"[\w.]+|&&|\|\||[!()]")
MOST_FREE_TAGS = 6
MOST_TOKENS = 200


def constraint_of(path: str, declared: str) -> str:
    suffixes = path.rpartition("/")[2].removesuffix(".go").removesuffix("_test").split("_")[1:]
    terms = [f"({declared})"] if declared else []
    for known in (PROCESSORS, SYSTEMS):
        if suffixes and suffixes[-1] in known:
            terms.append(suffixes.pop())
    return " && ".join(terms)


@lru_cache(maxsize=4096)
def compatible(one: str, other: str) -> bool:
    if not one or not other or one == other:
        return True
    tokens = TOKEN.findall(f"({one}) && ({other})")
    tags = {token for token in tokens if token[0].isalnum()}
    free = tags - SYSTEMS - PROCESSORS - {"unix"}
    if len(free) > MOST_FREE_TAGS or len(tokens) > MOST_TOKENS:
        return True
    choices = itertools.product(SYSTEMS, (tags & PROCESSORS) | {""}, *((tag, "") for tag in free))
    return any(
        _any_of(tokens[::-1], {system, IMPLIED_SYSTEM.get(system, ""), "unix" if system in UNIX else "", *others})
        for system, *others in choices
    )


def _any_of(stack: list[str], tags: set[str]) -> bool:
    """Evaluates up to the closing bracket. The next token is the last of the stack."""
    earlier, holds, negated = False, True, False
    while stack and (token := stack.pop()) != ")":
        if token == "||":
            earlier, holds = earlier or holds, True
        elif token == "!":
            negated = not negated
        elif token != "&&":
            holds &= (_any_of(stack, tags) if token == "(" else token in tags) != negated
            negated = False
    return earlier or holds
