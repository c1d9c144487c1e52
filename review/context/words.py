"""The terms of a text, spelt so that prose and identifiers meet: `parseHeaders` and "parsing a header". Pure."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

WORD = re.compile(r"[^\W\d]\w+")
PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_A-Za-z]+")
# Scripts that put no spaces between words.
UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
ENDING = re.compile(r"(?<=\w{3})(?:ations?|ating|ated|ates?|ators?|ings?|ions?|ers?|ors?|ed|es|ly|e|(?<![su])s)$")
PLURAL = re.compile(r"(?<=\w\w)ie[sd]$")
DOUBLED = re.compile(r"(?<=\w\w)(\w)\1$")
MAX_WORD = 80
# Splitting at these first is several times as fast as searching a whole text for words.
SEPARATORS = bytes(code if code > 127 or chr(code).isalnum() or chr(code) == "_" else ord(" ") for code in range(256))
FILLER = frozenset(
    """about after also an and are as at be because been before being but by can could def did do does for from had has
    have if in into is it its longer may more must no not now of on only or our self should so some such than that the
    their them then there these they this those to too us very was we were what when where which while who will with
    would you your""".split()  # noqa: SIM905
)


def terms_of(text: str) -> Counter[str]:
    return Counter(terms_in(text))


def terms_in(text: str) -> Iterator[str]:
    """In order, with repeats."""
    return chain.from_iterable(map(_terms_of_run, text.encode(errors="replace").translate(SEPARATORS).split()))


@lru_cache(maxsize=100_000)
def _terms_of_run(run: bytes) -> tuple[str, ...]:
    """The stem of each part of a word, and a word of several parts also as a whole."""
    terms: list[str] = []
    for word in WORD.findall(run.decode()):
        if len(word) <= MAX_WORD or not word.isascii():
            parts = [part.lower() for part in PART.findall(word)]
            terms += [f"={''.join(parts)}"] if len(parts) > 1 else []
            terms += chain.from_iterable(map(_terms_of_part, parts))
    return tuple(terms)


@lru_cache(maxsize=50_000)
def _terms_of_part(part: str) -> tuple[str, ...]:
    if UNSPACED.search(part):
        return tuple(part[at : at + 2] for at in range(max(len(part) - 1, 1)))
    return (_stem(part),) if len(part) > 1 and part not in FILLER else ()


def _stem(word: str) -> str:
    return DOUBLED.sub(r"\1", ENDING.sub("", PLURAL.sub("y", word)))
