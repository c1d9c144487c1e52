"""The terms of a text, spelt so that prose and identifiers meet: `parseHeaders` and "parsing a header". Pure."""

import re
from collections import Counter
from functools import lru_cache

WORD = re.compile(r"[^\W\d]\w+")
PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_A-Za-z]+")
# Scripts that put no spaces between words.
UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
ENDING = re.compile(r"(?<=\w{3})(?:ations?|ating|ated|ates?|ators?|ings?|ions?|ers?|ors?|ed|es|ly|e|(?<![su])s)$")
DOUBLED = re.compile(r"(?<=\w\w)(\w)\1$")
MAX_WORD = 80
FILLER = frozenset(
    """about after also an and are as at be because been before being but by can could def did do does for from had has
    have if in into is it its longer may more must no not now of on only or our self should so some such than that the
    their them then there these they this those to too us very was we were what when where which while who will with
    would you your""".split()  # noqa: SIM905
)


@lru_cache(maxsize=100_000)
def terms_of_word(word: str) -> tuple[str, ...]:
    """The stem of each part, and a word of several parts also as a whole."""
    if len(word) > MAX_WORD and word.isascii():
        return ()
    parts = [part.lower() for part in PART.findall(word)]
    terms = [f"={''.join(parts)}"] if len(parts) > 1 else []
    for part in parts:
        if UNSPACED.search(part):
            terms += [part[at : at + 2] for at in range(max(len(part) - 1, 1))]
        elif len(part) > 1 and part not in FILLER:
            terms.append(_stem(part))
    return tuple(terms)


def _stem(word: str) -> str:
    return DOUBLED.sub(r"\1", ENDING.sub("", re.sub(r"(?<=\w\w)ie[sd]$", "y", word)))


def terms_of(text: str) -> Counter[str]:
    return Counter([term for word in WORD.findall(text) for term in terms_of_word(word)])
