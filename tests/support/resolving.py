"""Inline projects for tests of the index. "--- path" starts a file, and a comment says what the names of a line are:

    --- farm/soil.py
    def dig(): ...
    --- main.py
    from farm.soil import dig as d
    d()      #> d static farm/soil.py:dig
    x.get()  #> get unresolved; x unresolved (undefined_name)

`//>` works like `#>`. Targets are `path:Qualified.name`, or the path alone for a file. A reason is optional.
"""

import re
import textwrap

from index.languages.facts import decode, encode
from index.languages.registry import extract, indexed_language
from index.resolve.model import MemorySource, Symbol
from index.resolve.resolver import Resolver


def files_of(fixture):
    _, *parts = re.split(r"^--- (.+)\n", textwrap.dedent(fixture).rstrip(" "), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def resolver_of(fixture):
    files = files_of(fixture) if isinstance(fixture, str) else fixture
    contents = {path: text.encode() for path, text in files.items()}
    languages = {path: language for path in files if (language := indexed_language(path))}
    facts = {path: decode(encode(extract(language, contents[path]))) for path, language in languages.items()}
    return Resolver(MemorySource(contents, facts))


def label(resolver, symbol):
    return f"{symbol.path}:{resolver.definition(symbol).qualified}".rstrip(":")


def symbol_of(resolver, wanted):
    path, _, qualified = wanted.partition(":")
    [number] = [n for n, found in enumerate(resolver.source.facts(path).definitions) if found.qualified == qualified]
    return Symbol(path, number)


def check(fixture):
    """Also holds that the search from each target finds the reference, and that the order of questions is no matter."""
    resolver = resolver_of(fixture)
    expected, actual, uses = [], [], []
    for path, text in files_of(fixture).items():
        for line, content in enumerate(text.split("\n"), 1):
            marked = re.search(r"(?:#|//)> (.*)", content)
            for claim in marked[1].split(";") if marked else ():
                name, kind, *rest = claim.split()
                reasons = [word for word in rest if word.startswith("(")]
                expected.append((path, line, name, [(kind, sorted(set(rest) - set(reasons)), reasons)]))
                here = [u for u in resolver.outgoing(path) if (u.reference.line, u.reference.name) == (line, name)]
                answers = [_answer(resolver, use.resolution, bool(reasons)) for use in here]
                actual.append((path, line, name, [a for n, a in enumerate(answers) if a not in answers[:n]]))
                uses += here
    assert expected, "The fixture states nothing."
    wrong = [f"{want}\n  but {got[3]}" for want, got in zip(expected, actual, strict=True) if want != got]
    assert not wrong, "\n".join(wrong)
    backwards = Resolver(resolver.source)
    for use in reversed(uses):
        assert backwards.resolve(use.path, use.number) == use.resolution, f"{use} depends on the order of questions"
        for target in use.resolution.targets:
            if target.number and use.resolution.kind != "dynamic":
                assert use in resolver.references(target), f"The search from {label(resolver, target)} misses {use}"
    return resolver


def _answer(resolver, resolution, with_reason):
    targets = sorted({label(resolver, target) for target in resolution.targets})
    return resolution.kind, targets, [f"({resolution.reason})"] if with_reason else []
