"""How client commands print, and what their exit codes mean."""

import json
import re
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from patchdiff.errors import Refusal
from patchdiff.wording import counted

# 2 is click's, for a wrong command line.
EXIT_CODES = {"passed": 0, "failed": 1, "queued": 3, "running": 3, "cancelled": 3, "incomplete": 4}
EXIT_REFUSED = 5
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def say(text: str, *, err: bool = False) -> None:
    """Print text that may come from a repository or an agent, without letting it drive the terminal."""
    click.echo(CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], text), err=err)


def place_of(row: dict[str, Any]) -> str:
    return ":".join(str(part) for part in (row.get("path"), row.get("line")) if part)


def indented(text: str, margin: str = "  ") -> list[str]:
    return [margin + line for line in text.splitlines()]


def say_json(data: Any) -> None:
    click.echo(json.dumps(data, indent=2))


def reports(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--json`, and show its refusals."""

    @click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
    @wraps(command)
    def reporting(**options: Any) -> None:
        try:
            command(**options)
        except Refusal as refusal:
            if options["as_json"]:
                say_json({"error": refusal.as_json()})
            say(refusal.as_text(), err=True)
            sys.exit(EXIT_REFUSED)

    return reporting


def layer_status(layer: dict[str, Any]) -> str:
    """Proof never blocks, so its `passed` says only that it ran to the end, however little it proved."""
    return "done" if (layer["name"], layer["status"]) == ("proof", "passed") else str(layer["status"])


def verification_text(verification: dict[str, Any]) -> str:
    tests = verification["tests"]
    counts = [f"{len(tests[key])} {label}" for key, label in TEST_LABELS.items() if tests[key]]
    lines = [f"Verification {verification['status']}: " + ", ".join([f"{counted(tests['ran'], 'test')} ran", *counts])]
    if verification["sandbox"] == "off":
        lines.append("  The tests ran outside the sandbox, as a lead chose for this repository.")
    elif verification["network"] == "on":
        lines.append("  The tests had the network, as a lead chose for this repository.")
    return "\n".join(lines + findings_lines(verification))


def findings_lines(verification: dict[str, Any]) -> list[str]:
    lines = [f"  {one['id']} {one['status']}: {one['reason']}" for one in verification.get("capabilities", ())]
    advised = {""}
    for finding in verification["findings"]:
        is_open = finding["severity"] != "note" and not finding.get("waived")
        label = f" (finding {finding['id']})" if "id" in finding and is_open else ""
        label += " (accepted)" if finding.get("waived") else ""
        lines.append(f"  {finding['severity']} {finding['code']} {place_of(finding)}".rstrip() + label)
        lines += [f"    {line}" for line in finding["message"].splitlines()]
        if frame := finding["details"].get("frame"):
            lines.append(f"    in the change: {frame['path']}:{frame['line']}: {frame['source']}")
        if is_open and finding["next_action"] not in advised:
            advised.add(finding["next_action"])
            lines.append(f"    next: {finding['next_action']}")
    # A gap that a reviewer must accept is a finding too.
    said = {finding["message"] for finding in verification["findings"]}
    gaps = [gap for gap in verification["not_verified"] if f"Not verified: {gap['what']}. {gap['why']}" not in said]
    return lines + [f"  not verified: {gap['what']} ({gap['why']})" for gap in gaps]


TEST_LABELS = {
    "regressions": "broken",
    "preexisting": "already red",
    "fixed": "fixed",
    "added": "added",
    "removed": "removed",
    "flaky": "flaky",
}
