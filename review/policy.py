"""A repository's policy. It lives in the server's database, never in the change under review."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any

from patchdiff.errors import Malformed


def setting(default: str | int | bool, label: str, meaning: str, *, least: int = 1) -> Any:
    return field(default=default, metadata={"label": label, "meaning": meaning, "least": least})


@dataclass(frozen=True)
class Policy:
    python: str = setting("", "Interpreter", "The Python that runs the tests, with their dependencies installed.")
    test_command: str = setting(
        "", "Test command", "A shell command. {junit} is the report to write, and {tests} the tests to run."
    )
    sandbox: bool = setting(True, "Sandbox", "When off, a change's code runs with the server's own rights.")
    approvals: int = setting(1, "Approvals", "How many people must approve a revision.")
    wall_seconds: int = setting(900, "Wall time (s)", "How long one run may take.")
    cpu_seconds: int = setting(1800, "CPU time (s)", "The processor time of one run, over all its processes.")
    memory_mb: int = setting(4096, "Memory (MiB)", "The memory of one run, over all its processes.", least=64)
    processes: int = setting(1024, "Processes", "How many processes and threads one run may have.", least=16)
    file_mb: int = setting(512, "File size (MiB)", "The largest file that a run may write.")
    disk_mb: int = setting(2048, "Disk (MiB)", "What a run may write to its tree, and to each temporary folder.")
    output_mb: int = setting(64, "Output (MiB)", "What a run may print before it is stopped.")


SETTINGS = {setting.name: setting for setting in fields(Policy)}
SWITCH = {"on": True, "true": True, "yes": True, "off": False, "false": False, "no": False}
LARGEST = 1_000_000


def policy_from(stored: dict[str, Any]) -> Policy:
    return Policy(**stored)


def policy_json(stored: dict[str, Any]) -> dict[str, Any]:
    return asdict(policy_from(stored))


def read_setting(name: str, value: Any) -> str | int | bool:
    """A setting's value, from JSON or from the text of a form or a command line."""
    if name not in SETTINGS:
        raise Malformed("policy_invalid", f"Policy has no setting {name[:80]!r}.", f"Use: {', '.join(SETTINGS)}.")
    default, least = SETTINGS[name].default, SETTINGS[name].metadata["least"]
    text = str(value).strip()
    if isinstance(default, bool):
        if text.lower() in SWITCH:
            return SWITCH[text.lower()]
        wanted = "on or off"
    elif isinstance(default, int):
        if text.isdecimal() and len(text) < 10 and least <= int(text) <= LARGEST:
            return int(text)
        wanted = f"a whole number from {least} to {LARGEST:,}"
    else:
        if isinstance(value, str) and text.replace("\n", " ").replace("\t", " ").isprintable():
            return text
        wanted = "printable text"
    raise Malformed("policy_invalid", f"{text[:80]!r} is not a value for {name}.", f"Give {wanted}.", setting=name)
