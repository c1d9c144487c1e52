"""Phrases that messages and pages share."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def words(code: str) -> str:
    return code.replace("_", " ")
