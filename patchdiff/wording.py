"""Phrases that messages and pages share."""

import re


def counted(number: int, noun: str) -> str:
    plural = re.sub(r"(?<![aeiou])y$", "ie", noun) + "s"
    return f"{number:,} {noun if number == 1 else plural}"


def words(code: str) -> str:
    return code.replace("_", " ")
