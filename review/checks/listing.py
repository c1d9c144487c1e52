"""The list of findings in the docs."""

from review.checks.registry import RULES

HEAD = """# Findings of the checks

Generated from the rules by `manage.py references`. [Checks](checks.md) explains the rules, and
[verification](verification.md) the findings of tests and linters.

| Code | Severity | When | Next action |
|---|---|---|---|
"""


def listing() -> str:
    kinds = dict.fromkeys(kind for rule in RULES for kind in rule.kinds)
    return HEAD + "".join(f"| `{code}` | {severity} | {when} | {advice} |\n" for code, severity, when, advice in kinds)
