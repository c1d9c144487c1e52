"""How long client commands take to start. The target is in seconds, so a bare interpreter is timed beside it."""

import subprocess
import sys
from pathlib import Path

from benchmarks.harness import median_seconds

TARGET = 0.3
COMMANDS = ("submit", "status", "wait", "index", "connect", "preflight", "check-stream")


def start(*command: str | Path) -> float:
    return median_seconds(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL), times=9)


def main() -> None:
    bare = start(sys.executable, "-c", "")
    for name in COMMANDS:
        # The help of a command imports all that running it would.
        took = start(Path(sys.executable).with_name("patchdiff"), name, "--help")
        verdict = "holds" if took < TARGET else "MISSED"
        print(f"patchdiff {name}: {took:.3f} s, {took / bare:.1f} x a bare Python; under {TARGET} s: {verdict}")


if __name__ == "__main__":
    main()
